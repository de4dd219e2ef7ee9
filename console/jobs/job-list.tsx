import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { list, type JobSummary } from "../api.js";
import { counted, matches, number, routeText, words } from "../format.js";
import { Badge, LOOKS, tokens, When } from "../parts/facts.js";
import { Empty, Heading, Loaded, More, Search, Table, type Column } from "../parts/frame.js";
import { amend, hrefOf, type Place } from "../place.js";
import { useLoad } from "../use-load.js";

const PAGE = 50;
const SEARCHED = 1000;

const PHASES: readonly JobSummary["phase"][] = [
  "running",
  "pending_model_call",
  "awaiting_caller_result",
  "succeeded",
  "failed",
  "indeterminate",
  "cancel_requested",
  "cancelled",
];

const COLUMNS: readonly Column<JobSummary>[] = [
  [
    "Job",
    (job) => (
      <>
        <a class="name" href={hrefOf("jobs", job.job_id)} dir="auto">
          {job.query_preview.trim() || job.job_id}
        </a>
        <small>
          {words(job.strategy)} · {routeText(job)}
        </small>
      </>
    ),
    "main",
  ],
  ["State", (job) => <Badge look={job.held ? ["Held", "idle"] : LOOKS[job.phase]} />],
  ["Calls answered", (job) => number(job.calls_committed), "figure"],
  ["Tokens in", (job) => tokens(job.input_tokens), "figure"],
  ["Tokens out", (job) => tokens(job.output_tokens), "figure"],
  ["Started", (job) => <When time={job.created_at} />, "figure"],
];

export function JobList({ query }: Pick<Place, "query">): VNode {
  const { q = "", batch: batch_id } = query;
  const phase = PHASES.find((each) => each === query.phase);
  const [pages, setPages] = useState(1);
  const most = pages * (q === "" ? PAGE : SEARCHED);
  const load = useLoad(
    `${phase}/${batch_id}`,
    ({ signal }: { signal: AbortSignal }) =>
      list("aar_rlm_list", "jobs", { phase, batch_id }, most, signal),
    // A longer list is read less often, so the rate of requests stays the same.
    { version: most, everyMs: () => (5000 * most) / PAGE },
  );
  return (
    <>
      <Heading
        title={batch_id ? "Jobs of a batch" : "Jobs"}
        back={batch_id ? [hrefOf("batches", batch_id), "Batch"] : undefined}
        about="Newest first. Tokens are as the hosts reported them."
      >
        <select
          aria-label="State"
          value={phase ?? ""}
          onChange={(event) => amend({ phase: event.currentTarget.value })}
        >
          <option value="">Any state</option>
          {PHASES.map((each) => (
            <option value={each}>{LOOKS[each][0]}</option>
          ))}
        </select>
        <Search label="Search jobs" value={q} />
      </Heading>
      <Loaded load={load}>
        {({ entries, hasMore }) => {
          const rows = entries.filter((job) =>
            matches(
              q,
              job.query_preview,
              job.job_id,
              words(job.strategy),
              routeText(job),
              job.failure_code ?? "",
            ),
          );
          return (
            <>
              {rows.length > 0 ? (
                <Table rows={rows} keyOf={(job) => job.job_id} columns={COLUMNS} />
              ) : q || phase ? (
                <Empty title="No job matches">Try another state or a shorter search.</Empty>
              ) : (
                <Empty title="No jobs yet">
                  An agent starts one with <code>aar_rlm_start</code>, and you can with{" "}
                  <code>aar ask</code>.
                </Empty>
              )}
              {hasMore && (
                <More onClick={() => setPages(pages + 1)}>
                  {q
                    ? `Search past the newest ${counted(entries.length, "job")}`
                    : "Show older jobs"}
                </More>
              )}
            </>
          );
        }}
      </Loaded>
    </>
  );
}
