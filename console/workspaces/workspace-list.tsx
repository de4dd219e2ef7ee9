import type { VNode } from "preact";
import { list } from "../api.js";
import { bytes, matches, number } from "../format.js";
import { When } from "../parts/facts.js";
import { Empty, Heading, Loaded, Search, Table } from "../parts/frame.js";
import { hrefOf, type Place } from "../place.js";
import { useLoad } from "../use-load.js";

export function WorkspaceList({ query: { q = "" } }: Pick<Place, "query">): VNode {
  // A tenant has at most 1,024, so the search can look at every name.
  const load = useLoad("workspaces", ({ signal }: { signal: AbortSignal }) =>
    list("aar_workspace_list", "workspaces", {}, Infinity, signal),
  );
  return (
    <>
      <Heading title="Workspaces" about="What your agents stored, with the latest change first.">
        <Search label="Search names" value={q} />
      </Heading>
      <Loaded load={load}>
        {({ entries }) => {
          const rows = entries
            .filter(({ workspace_id }) => matches(q, workspace_id))
            .sort((a, b) => b.updated_at.localeCompare(a.updated_at));
          if (entries.length === 0) {
            return <Empty title="No workspaces yet">Ask an agent to keep something in AAR.</Empty>;
          }
          if (rows.length === 0)
            return <Empty title="No name matches">Try a shorter search.</Empty>;
          return (
            <Table
              rows={rows}
              keyOf={(row) => row.workspace_id}
              columns={[
                [
                  "Name",
                  ({ workspace_id: id }) => (
                    <a class="name" href={hrefOf("workspaces", id)} dir="auto">
                      {id}
                    </a>
                  ),
                  "main",
                ],
                ["Keys", (row) => number(row.key_count), "figure"],
                ["Size", (row) => bytes(row.size_bytes), "figure"],
                ["Revision", (row) => number(row.revision), "figure"],
                ["Changed", (row) => <When time={row.updated_at} />, "figure"],
              ]}
            />
          );
        }}
      </Loaded>
    </>
  );
}
