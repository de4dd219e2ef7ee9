import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JsonValue } from "../../host/client/index.js";
import { resultOf } from "../api.js";
import { counted, matches } from "../format.js";
import { Empty, Heading, Loaded, Search } from "../parts/frame.js";
import { Text } from "../parts/text.js";
import { hrefOf, wholeNumber, type Place } from "../place.js";
import { useLoad } from "../use-load.js";
import { History } from "./history.js";
import { Restore } from "./restore.js";

export function WorkspaceView({ id, query }: { id: string; query: Place["query"] }): VNode {
  const isHistory = query.tab === "history";
  const at_revision = isHistory ? undefined : wholeNumber(query.revision);
  const [restoring, setRestoring] = useState<number>();
  const load = useLoad(
    String(at_revision),
    ({ signal }: { signal: AbortSignal }) =>
      resultOf("aar_workspace_inspect", { workspace_id: id, at_revision }, signal),
    { everyMs: () => (at_revision === undefined ? 10_000 : undefined) },
  );
  const { handle, values } = load.data ?? {};
  const size = counted(Object.keys(values ?? {}).length, "key");
  return (
    <>
      <Heading
        title={id}
        back={[hrefOf("workspaces"), "Workspaces"]}
        about={handle && `Revision ${handle.revision} · generation ${handle.generation} · ${size}`}
      >
        {!isHistory && <Search label="Search keys and values" value={query.q ?? ""} />}
      </Heading>
      <nav class="tabs" aria-label="Workspace">
        <a href={hrefOf("workspaces", id)} aria-current={!isHistory && "page"}>
          Values
        </a>
        <a href={hrefOf("workspaces", id, { tab: "history" })} aria-current={isHistory && "page"}>
          History
        </a>
      </nav>
      {at_revision !== undefined && handle && (
        <div class="notice busy">
          <p>
            These are the values of revision {at_revision}.{" "}
            <a href={hrefOf("workspaces", id)}>See the current ones.</a>
          </p>
          <button onClick={() => setRestoring(at_revision)}>Restore…</button>
        </div>
      )}
      <Loaded load={load}>
        {(found) =>
          isHistory ? (
            <History handle={found.handle!} only={query.key} onRestore={setRestoring} />
          ) : (
            <Values id={id} values={found.values!} search={query.q ?? ""} />
          )
        }
      </Loaded>
      {restoring !== undefined && (
        <Restore
          id={id}
          revision={restoring}
          onClose={() => {
            setRestoring(undefined);
            load.reload();
          }}
        />
      )}
    </>
  );
}

function Values(props: { id: string; values: Record<string, JsonValue>; search: string }): VNode {
  const all = Object.entries(props.values).map(([key, value]) => ({
    key,
    type: value === null ? "null" : Array.isArray(value) ? "array" : typeof value,
    text: typeof value === "string" ? value : JSON.stringify(value, null, 2),
  }));
  const shown = all.filter(({ key, text }) => matches(props.search, key, text));
  if (all.length === 0) return <Empty title="No values">This revision holds no keys.</Empty>;
  if (shown.length === 0) return <Empty title="Nothing matches">Try a shorter search.</Empty>;
  return (
    <ul class="card rows">
      {shown.map(({ key, type, text }) => (
        <li key={key} class="value">
          <div>
            <h3 dir="auto">{key}</h3>
            <small>
              {type} · <a href={hrefOf("workspaces", props.id, { tab: "history", key })}>changes</a>
            </small>
          </div>
          <Text text={text} label={key} />
        </li>
      ))}
    </ul>
  );
}
