import type { VNode } from "preact";
import { ask, inTurns, list, type Batch, type JobSummary } from "../api.js";
import { number } from "../format.js";
import { Loaded, Table } from "../parts/frame.js";
import { hrefOf } from "../place.js";
import { useLoad } from "../use-load.js";

interface Cause {
  readonly code: string;
  readonly count: number;
  readonly href: string;
  readonly example?: string | null;
}

const MOST_COUNTED = 2000;
const MOST_EXAMPLES = 8;

export function Causes({ batch }: { batch: Batch }): VNode {
  const { batch_id, rows, phase } = batch;
  const load = useLoad<Cause[]>(batch_id, ({ signal }) => readCauses(batch_id, signal), {
    version: phase === "finished" && rows.failed,
    everyMs: () => (phase === "finished" ? undefined : 10_000),
  });
  const unknown: Cause = {
    code: "Unknown outcome",
    count: rows.indeterminate,
    href: hrefOf("jobs", undefined, { batch: batch_id, phase: "indeterminate" }),
    example: "The call may have run, so a retry leaves it out unless you ask.",
  };
  return (
    <section aria-label="Failures by cause">
      <h2>
        Failures by cause{" "}
        {rows.failed > MOST_COUNTED && (
          <small>among the last {number(MOST_COUNTED)} failed rows</small>
        )}
      </h2>
      <Loaded load={load}>
        {(causes) => (
          <Table
            rows={unknown.count > 0 ? [...causes, unknown] : causes}
            keyOf={({ href }) => href}
            columns={[
              [
                "Cause",
                ({ code, href, example }) => (
                  <>
                    <a class="name cause" href={href}>
                      {code}
                    </a>
                    <small>{example}</small>
                  </>
                ),
                "main",
              ],
              ["Rows", ({ count }) => number(count), "figure"],
            ]}
          />
        )}
      </Loaded>
    </section>
  );
}

async function readCauses(batch_id: string, signal: AbortSignal): Promise<Cause[]> {
  const failed = await list(
    "aar_rlm_list",
    "jobs",
    { batch_id, phase: "failed" },
    MOST_COUNTED,
    signal,
  );
  const byCode = Map.groupBy(failed.entries, (job: JobSummary) => job.failure_code ?? "No code");
  const causes = [...byCode].sort(([, a], [, b]) => b.length - a.length);
  return inTurns([...causes.entries()], async ([rank, [code, jobs]]) => {
    const { job_id } = jobs[0]!;
    const job =
      rank < MOST_EXAMPLES ? await ask("aar_rlm_status", "job", { job_id }, signal) : undefined;
    const href = hrefOf("jobs", undefined, { batch: batch_id, phase: "failed", q: code });
    return { code, count: jobs.length, href, example: job?.failure_message };
  });
}
