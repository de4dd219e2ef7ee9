import { MAX_OUTPUT_TOKENS, moneyActions, moneyTerms, reuseTerms, sometimes } from "./money.js";
import type { Scenario } from "../scenario.js";
import type { Action, Caller } from "./caller.js";
import { attend, claimNext, command, commitReport, ROUTE, trace } from "./jobs.js";
import { MAX_RESULT_BYTES, SCHEMA } from "./model.js";

const context_id = "rows";

/** The same text each time for one tenant, in two parts. One row holds the word "vault". */
async function upload(caller: Caller) {
  const { contextRows } = caller.scenario;
  const rows = Array.from({ length: contextRows }, (_, n) => {
    const note = n === contextRows >> 1 ? "vault" : caller.tenant.id.slice(0, 12);
    return `${JSON.stringify({ n, colour: n % 3 ? "red" : "blue", note })}\n`;
  }).join("");
  const parts = [rows.slice(0, 50), rows.slice(50)];
  for (const [part_index, text] of parts.entries())
    await caller.ask("aar_context_append", { context_id, part_index, text, final: part_index > 0 });
}

async function launch(caller: Caller, tool: string, args: object) {
  const { job, batch, failure } = await caller.ask(tool, {
    ...args,
    idempotency_key: caller.newKey(),
  });
  if (job) caller.tenant.wideJobs.push(job.job_id);
  if (batch) caller.tenant.batches.push(batch.batch_id);
  if (failure?.category === "validation") await upload(caller);
}

const tokenBudget = (caller: Caller) => sometimes(caller, 0.2, 10 + caller.random.below(80));

function batchLimits(caller: Caller) {
  return {
    concurrency: sometimes(caller, 0.3, 1 + caller.random.below(3)),
    deadline_seconds: sometimes(caller, 0.2, 1 + caller.random.below(5)),
    max_total_tokens: tokenBudget(caller),
  };
}

/** With a state machine, most groups are run by the operator's function. */
function routeOf(caller: Caller) {
  const isFunction = caller.scenario.hasMachine && caller.random.chance(0.7);
  return isFunction ? { ...ROUTE, executor_kind: "function" } : ROUTE;
}

function startBatch(caller: Caller) {
  const calls = caller.random.pick([1, 1, 2]);
  return launch(caller, "aar_batch_start", {
    ...routeOf(caller),
    output_schema: sometimes(caller, caller.scenario.typedShare, SCHEMA),
    ...batchLimits(caller),
    ...reuseTerms(caller),
    ...moneyTerms(caller),
    context_id,
    prompt_template: caller.random.pick(["Say {{n}} {{note}}", "Say {{colour}}"]),
    max_output_tokens_per_call: MAX_OUTPUT_TOKENS,
    strategy: calls === 1 ? "single_call" : "iterative_refinement",
    max_model_calls: calls,
    max_result_bytes_per_call: MAX_RESULT_BYTES,
    grace_seconds: caller.random.pick([0, 1, 30]),
  });
}

/** Starts a batch if the last is over, and otherwise may stop, retry or delete one. */
async function attendBatch(caller: Caller) {
  const { random, scenario, tenant } = caller;
  const batch_id = caller.known("batches", 2);
  const { batch, failure } = batch_id
    ? await caller.ask("aar_batch_status", { batch_id })
    : ({} as any);
  const isLast = batch_id === tenant.batches.at(-1);
  const isOver = !batch_id || batch?.stop_reason || failure;
  const send = (tool) => caller.ask(tool, { batch_id, idempotency_key: caller.newKey() });
  if (batch && random.chance(isOver && isLast ? 0.4 : 0.05 * scenario.destructiveness)) {
    await launch(caller, "aar_batch_retry", {
      batch_id,
      ...reuseTerms(caller),
      ...sometimes(caller, 0.5, moneyTerms(caller, 0.003)),
      ...batchLimits(caller),
    });
  } else if (isLast && (isOver || random.chance(0.05 * scenario.reuseShare)))
    await startBatch(caller);
  else if (batch && random.chance((isOver ? 0.2 : 0.08) * scenario.destructiveness))
    await send(isOver ? "aar_batch_delete" : "aar_batch_cancel");
}

function startWide(caller: Caller, earlier?: any) {
  const { random } = caller;
  const strategy =
    earlier?.spec.strategy ?? random.pick(["map_reduce", "classify", "classify", "explore"]);
  return launch(caller, "aar_rlm_start", {
    ...routeOf(caller),
    ...(earlier && { executor_kind: earlier.spec.executor_kind }),
    context_id,
    query: "Which row?",
    strategy,
    labels: strategy === "classify" ? ["red", "blue"] : undefined,
    max_model_calls: strategy === "explore" ? 4 : Math.ceil(caller.scenario.contextRows / 2) + 3,
    max_prompt_bytes: strategy === "explore" ? 4096 : 1024,
    // So few tokens leave room for two labels in a reply, which makes a short text a wide job.
    max_output_tokens_per_call: strategy === "classify" ? 52 : 4096,
    max_result_bytes_per_call: MAX_RESULT_BYTES,
    ...batchLimits(caller),
    on_call_failure: random.pick(["stop", "skip", "skip"]),
    reuse_from_job_id: earlier?.job_id,
    ...reuseTerms(caller),
    ...moneyTerms(caller, strategy === "classify" ? 0.006 : 0.42),
  });
}

async function attendWide(caller: Caller) {
  const { random, scenario, tenant } = caller;
  const job_id = caller.known("wideJobs", 2);
  const { job, failure } = job_id ? await caller.ask("aar_rlm_status", { job_id }) : ({} as any);
  const isOver = !job_id || failure || (job && job.phase !== "running");
  if (isOver && job_id === tenant.wideJobs.at(-1) && random.chance(0.6))
    await startWide(caller, sometimes(caller, job?.result ? 0.2 : 0.7, job));
  else if (job && random.chance((isOver ? 0.2 : 0.08) * scenario.destructiveness))
    await command(caller, isOver && random.chance(0.8) ? "aar_rlm_delete" : "aar_rlm_cancel", job);
}

export async function readResults(caller: Caller, batch_id = caller.known("batches"), limit = 6) {
  const from_row = caller.random.below(Math.max(1, caller.scenario.contextRows - limit));
  if (batch_id) await caller.ask("aar_batch_results", { batch_id, from_row, limit });
}

function sharedActions(scenario: Scenario, list: "batches" | "wideJobs"): Action[] {
  const within = (caller: Caller) => ({
    [list === "batches" ? "batch_id" : "job_id"]: sometimes(caller, 0.7, caller.known(list, 1)),
  });
  const anyMember = (caller: Caller) =>
    `${caller.known(list, 2)}.${caller.random.below(Math.min(12, caller.scenario.contextRows))}`;
  return [
    ...moneyActions(scenario),
    [12, (caller) => claimNext(caller, within(caller))],
    [20, commitReport],
    [20, (caller) => attend(caller)],
    [25, (caller) => attend(caller, anyMember(caller))],
    [2, (caller) => caller.ask("aar_context_read", { context_id, max_bytes: 200 })],
    [
      scenario.destructiveness,
      (caller) =>
        caller.ask("aar_context_delete", { context_id, idempotency_key: caller.newKey() }),
    ],
  ];
}

export const batchActions = (scenario: Scenario): Action[] => [
  ...sharedActions(scenario, "batches"),
  [10, attendBatch],
  [4, (caller) => readResults(caller)],
];

export const wideActions = (scenario: Scenario): Action[] => [
  ...sharedActions(scenario, "wideJobs"),
  [10, attendWide],
  [2, (caller) => trace(caller, caller.known("wideJobs"))],
];
