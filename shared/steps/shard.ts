import * as z from "zod";
import { RETRY_FOR_SECONDS, waitSeconds } from "../domain/group/pacing.js";
import { callInFlight, type Job } from "../domain/job/job.js";

import type { TenantRequest } from "../records/core/request.js";
import type { Runtime } from "../records/core/runtime.js";
import { orFail } from "../records/core/strides.js";
import { readGroup } from "../records/group/layout.js";
import { failGroup } from "../records/group/lifecycle.js";
import { plannerOf } from "../records/group/planner.js";
import { admits, executorOf } from "../records/group/settings.js";
import { abandonTickets } from "../records/job/abandon.js";
import { CLAIM_KEY_PREFIX, type FunctionRunner, type Invoke } from "./function-call.js";
import { Lanes } from "./lanes.js";
import { again, DONE, referenceSchema, stepRequest, type StepResult } from "./step.js";

const eventSchema = referenceSchema.extend({ shard: z.int().min(0) });

/** After the function's time-out, a step that lives has this long to commit. */
const COMMIT_ALLOWANCE_MS = 60_000;

const STEP_LOST = {
  failureCode: "BATCH_STEP_LOST",
  failureMessage: "The step that held the ticket ended before it recorded an outcome.",
};

/** Makes a shard's calls and, if the operator's function runs this group, works them for a while. */
export async function takeShardStep(
  runtime: Runtime,
  invoke: Invoke,
  event: unknown,
): Promise<StepResult> {
  const { tenant, batchId: id, shard } = eventSchema.parse(event);
  const beganAt = runtime.world.now();
  const request = (): TenantRequest => stepRequest(runtime, tenant);
  const stored = await readGroup(request(), id);
  if (stored === undefined) return DONE;
  const group = stored.value;
  const planner = await plannerOf(group);
  if (!(await planner.planShard(request(), group, shard)) || group.runner === "hosts") return DONE;

  const executor = executorOf(runtime.batches, group.spec.route.executorKind);
  if (executor === undefined || !admits(executor, tenant)) {
    const message = "The stage no longer runs this executor kind for this tenant.";
    await failGroup(request(), id, { code: "AUTHORITY_DENIED", message });
    return DONE;
  }
  const runner = { runtime, caller: { tenant, subject: "batch" }, executor, invoke };
  const lanes = new Lanes(runner, group, beganAt);
  for (let hasMoved = true; ;) {
    const hasStopped = await lanes.hasStopped();
    if (hasStopped && group.kind === "rows") return DONE;
    const { jobs, isAll } = await planner.membersOf(request(), group, shard);
    // A wide job whose tokens are spent still waits for its last calls, with no grace to end that.
    if (hasStopped) return settleLostTickets(runner, jobs);
    const queue = jobs.filter(isPending).map((job) => job.id);
    if (queue.length > 0 && !lanes.mayClaim) return again();
    if (queue.length > 0 && hasMoved) {
      hasMoved = await lanes.work(queue);
      continue;
    }
    const result = await settleLostTickets(runner, jobs);
    if (isAll && queue.length === 0) return result;
    return again(waitSeconds(runtime.world.now() - stored.createdAt));
  }
}

function isPending(job: Job): boolean {
  return job.progress.phase === "pending_model_call";
}

/** Another attempt's ticket is never executed. It is given up once that attempt must have ended. */
async function settleLostTickets(
  { runtime, caller, executor }: FunctionRunner,
  jobs: readonly Job[],
): Promise<StepResult> {
  let waitMs = 0;
  for (const job of jobs) {
    const ticket = callInFlight(job)?.ticket;
    if (!ticket?.claimKey.startsWith(CLAIM_KEY_PREFIX)) continue;
    const lostAt =
      ticket.claimedAt + (RETRY_FOR_SECONDS + executor.timeoutSeconds) * 1000 + COMMIT_ALLOWANCE_MS;
    const leftMs = lostAt - runtime.world.now();
    waitMs = Math.max(waitMs, leftMs);
    if (leftMs > 0) continue;
    const lost = [{ jobId: job.id, digest: ticket.digest }];
    orFail(await abandonTickets(stepRequest(runtime, caller.tenant), lost, STEP_LOST));
  }
  return waitMs > 0 ? again(Math.ceil(waitMs / 1000)) : DONE;
}
