import { dueStop, isInheriting } from "../../domain/group/batch.js";
import { mayFinish } from "../../domain/group/group.js";
import { callInFlight } from "../../domain/job/job.js";
import { releaseContext } from "../context/use.js";
import { walkRange } from "../core/ranges.js";
import { readRecord } from "../core/record.js";
import type { TenantRequest } from "../core/request.js";
import { inStrides, orFail } from "../core/strides.js";
import { abandonTickets, type OpenTicket } from "../job/abandon.js";
import { jobKey, phaseShards } from "../job/layout.js";
import { MEMBERS_PER_COMMIT, readTally, watchTally, withdrawPending } from "../job/membership.js";
import { reviseGroup, stopped } from "./lifecycle.js";

/** There is nothing left to do, more to do at once, or nothing to do until calls move on. */
export type Collection = "done" | "more" | "waiting";

const GRACE_OVER = {
  failureCode: "BATCH_GRACE_OVER",
  failureMessage: "The work stopped, and this call's host had not reported when the grace ended.",
};

/** Stops a batch whose time has come, settles the calls that a stop leaves open, and finishes. */
export async function collectGroup(request: TenantRequest, id: string): Promise<Collection> {
  const group = await reviseGroup(request, id, async (found, change) => {
    // A wide job is stopped by a step of its plan, and a run by its host.
    if (found.stop || found.kind !== "rows") return found;
    const { tally, hold } = await watchTally(change, id);
    const stop = dueStop(found, tally, change.now);
    // A reconciliation can give a row another call to make.
    if (stop?.reason === "completed") hold();
    return stop ? stopped(change, found, stop) : found;
  });
  if (group === undefined || group.finishedAt !== undefined) return "done";
  if (!group.stop || (group.kind === "rows" && isInheriting(group))) return "waiting";

  const isGraceOver = request.world.now() >= group.stop.at + (group.graceMs ?? Infinity);
  const isSettled = await inStrides(request, async () => {
    if (!(await withdrawPending(request, id))) return false;
    return !isGraceOver || abandonSome(request, id);
  });
  if (!isSettled) return "more";

  // With the gates closed, no count that matters can rise again.
  if (!mayFinish(group, await readTally(request, id))) return "waiting";
  await reviseGroup(request, id, (found, change) => {
    if (found.finishedAt !== undefined) return found;
    if (found.kind !== "run") releaseContext(change, found.context.id, id);
    return { ...found, finishedAt: change.now };
  });
  return "done";
}

/** It is true if no ticket was out. */
async function abandonSome(request: TenantRequest, id: string): Promise<boolean> {
  const shards = ["awaiting_caller_result", "cancel_requested"].flatMap((phase) =>
    phaseShards(request.tenant, phase, id),
  );
  let isClear = true;
  for (const shard of shards) {
    const tickets: OpenTicket[] = [];
    for await (const { value: jobId } of walkRange(request, shard)) {
      const job = await readRecord(request, jobKey(request.tenant, jobId));
      const call = job && callInFlight(job.value);
      if (call && tickets.push({ jobId, digest: call.ticket.digest }) === MEMBERS_PER_COMMIT) break;
    }
    if (tickets.length > 0) orFail(await abandonTickets(request, tickets, GRACE_OVER));
    isClear &&= tickets.length === 0;
  }
  return isClear;
}
