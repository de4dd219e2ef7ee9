import { batchesOn, numberedRows } from "./batches.js";
import { newKey } from "./service.js";
import {
  commandArgs,
  commitArgs,
  jobsOf,
  listAll,
  openWorkspace,
  resolveArgs,
  startArgs,
  times,
  uploadContext,
} from "./workflows.js";

export const WIDE_ROUTE = { executor_kind: "wide-script" };

/** A service, with `must`, from any way of calling tools. */
export function serviceOver(call, rest = {}): any {
  const must = async (name, args = {}) => {
    const result = await call(name, args);
    if (result.failure) throw new Error(`${name}: ${JSON.stringify(result.failure)}`);
    return result;
  };
  return { call, must, ...rest };
}

/** A client for the commands' code, which sends what a server would get. */
export const clientOf = (service): any => ({
  location: "the test's store",
  call: (name, input) => service.call(name, JSON.parse(JSON.stringify(input))),
});

export async function startWide(service, rest = {}) {
  const context_id = newKey();
  await uploadContext(service, times(40, (n) => `${n} ${"word ".repeat(40)}\n`).join(""), {
    context_id,
  });
  const wide = { strategy: "map_reduce", context_id, max_model_calls: 50, max_prompt_bytes: 4096 };
  return jobsOf(service).start({ ...wide, max_result_bytes_per_call: 256, ...WIDE_ROUTE, ...rest });
}

export async function finishWide(service, { job_id }) {
  const jobs = jobsOf(service);
  for (let next; (next = await jobs.claimNext({ ...WIDE_ROUTE, job_id })).ticket;)
    await service.must("aar_rlm_commit_model_call", commitArgs(next));
  return jobs.status({ job_id });
}

/** Makes some of everything that a tenant can hold, through the tools alone. */
export async function populate(service, { revisions = 0 } = {}) {
  const notes = await openWorkspace(service, "Q3 plan/été #1");
  await notes.set("owner", { name: "Zoë\u2028", tags: [null, 1.5] });
  await notes.set("__proto__", "long ".repeat(2000));
  const retried = notes.args({ action: "increment", key: "count", value: 1 });
  await notes.update(retried);
  await notes.set("late", 1, { expected_revision: 0 });
  await notes.apply([{ action: "delete", key: "owner" }]);
  await notes.restore(3);
  for (let n = 0; n < revisions; n++) await notes.set(`key ${n % 3}`, n);
  await notes.apply([{ action: "delete", key: "count" }]);
  await openWorkspace(service, "empty");
  const gone = await openWorkspace(service, "gone");
  await gone.set("secret", "gone");
  await gone.delete();

  const jobs = jobsOf(service);
  const started = startArgs({ query: "long query ".repeat(500) });
  const first = (await service.must("aar_rlm_start", started)).job;
  await jobs.commit(await jobs.claim(first), { output_text: "long answer ".repeat(900) });
  await jobs.commit(await jobs.claimed(), { outcome: "failed_certain", failure_code: "NO" });
  const unknown = await jobs.commit(await jobs.claimed(), { outcome: "outcome_unknown" });
  const claimed = await jobs.claimed();
  await jobs.cancel(await jobs.start());
  const deletedStart = startArgs();
  const deleted = await jobs.cancel((await service.must("aar_rlm_start", deletedStart)).job);
  await service.must("aar_rlm_delete", commandArgs(deleted));

  await uploadContext(service, "línea\n".repeat(300), { partLength: 700 });
  const batches = batchesOn(service);
  await batches.work(await batches.start(numberedRows(3)));
  await finishWide(service, await startWide(service));
  await service.sweep();
  return { notes, retried, started, deletedStart, unknown, claimed };
}

/** All that the tools show of a tenant, but for what depends on the time of asking. */
export async function readEverything(service) {
  const { must } = service;
  const each = async (items, read) => {
    const results = [];
    for (const item of items) results.push({ summary: item, ...(await read(item)) });
    return results;
  };
  const list = (tool, field, args = {}) => listAll(service, tool, field, args);
  const readJob = async ({ job_id }) => ({
    status: await must("aar_rlm_status", { job_id }),
    trace: await must("aar_rlm_trace", { job_id }),
  });
  const readOperation = async ({ operation_id }) => {
    const operation = await must("aar_operation_status", { operation_id });
    return {
      operation,
      receipt: await must("aar_artifact_resolve", resolveArgs(operation.artifacts[0])),
    };
  };
  const everything = {
    workspaces: await each(
      await list("aar_workspace_list", "workspaces"),
      async ({ workspace_id }) => {
        const history = await list("aar_workspace_history", "entries", { workspace_id });
        return {
          history,
          now: await must("aar_workspace_inspect", { workspace_id }),
          oldest: await each(history.slice(-5), async (entry) => ({
            ...(await readOperation(entry)),
            valuesThen: await must("aar_workspace_inspect", {
              workspace_id,
              at_revision: entry.revision,
            }),
          })),
          ofKey: await list("aar_workspace_history", "entries", { workspace_id, key: "count" }),
        };
      },
    ),
    jobs: await each(await list("aar_rlm_list", "jobs"), readJob),
    contexts: await each(await list("aar_context_list", "contexts"), ({ context_id }) =>
      must("aar_context_read", { context_id }),
    ),
    batches: await each(await list("aar_batch_list", "batches"), async ({ batch_id }) => ({
      results: await list("aar_batch_results", "results", { batch_id }),
      rows: await list("aar_rlm_list", "jobs", { batch_id, phase: "succeeded" }),
    })),
  };
  return JSON.parse(
    JSON.stringify(everything, (key, value) => (/_age_|next_cursor/.test(key) ? undefined : value)),
  );
}
