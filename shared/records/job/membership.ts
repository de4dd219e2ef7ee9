import { accept } from "../../domain/decision.js";
import { cancelJob } from "../../domain/job/cancel.js";
import type { Job, Membership } from "../../domain/job/job.js";
import { hasSpent, sumTallies, type Tally } from "../../domain/job/tally.js";
import type { Change } from "../core/change.js";
import { owe } from "../core/due-work.js";
import { readRange } from "../core/ranges.js";
import { readRecord, readRecords, type RecordKey, type Stored, times } from "../core/record.js";
import type { TenantRequest } from "../core/request.js";
import { transact } from "../core/transact.js";
import { advanceWork } from "../group/wide/layout.js";
import { gateKey, GATES, jobKey, phaseShards, tallyKey } from "./layout.js";
import { saveJob } from "./save.js";

/** A member takes three or four writes, which leaves room for every tally and gate. */
export const MEMBERS_PER_COMMIT = 16;

function tallyKeys(tenant: string, groupId: string): RecordKey<null>[] {
  return times(GATES, (gate) => tallyKey(tenant, groupId, gate));
}

function sumShares(shares: readonly (Stored<null> | undefined)[]): Tally {
  return sumTallies(shares.map((share) => share?.counters ?? {}));
}

export async function readTally(request: TenantRequest, groupId: string): Promise<Tally> {
  return sumShares(await readRecords(request, tallyKeys(request.tenant, groupId)));
}

/** `hold` makes the change fail if any member has moved since this read. */
export async function watchTally(
  change: Change,
  groupId: string,
): Promise<{ tally: Tally; hold: () => void }> {
  const keys = tallyKeys(change.request.tenant, groupId);
  const shares = await readRecords(change.request, keys);
  return {
    tally: sumShares(shares),
    hold: () => keys.forEach((key, at) => change.check(key, shares[at])),
  };
}

export async function readMembers(request: TenantRequest, ids: readonly string[]): Promise<Job[]> {
  const found = await readRecords(
    request,
    ids.map((id) => jobKey(request.tenant, id)),
  );
  return found.flatMap((stored) => stored?.value ?? []);
}

/** Whether a member may get no further call. If it may, `passGate` keeps that true. */
export async function isClosed(
  request: TenantRequest,
  { groupId, number, maxTotalTokens, closesAt = Infinity }: Membership,
): Promise<boolean> {
  const [gate, tally] = await Promise.all([
    readRecord(request, gateKey(request.tenant, groupId, number)),
    maxTotalTokens === undefined ? undefined : readTally(request, groupId),
  ]);
  if (gate || request.world.now() >= closesAt) return true;
  return tally !== undefined && hasSpent(tally, maxTotalTokens);
}

/** Makes the change fail if the group has been closed since `isClosed` looked. */
export function passGate(change: Change, { groupId, number }: Membership): void {
  change.check(gateKey(change.request.tenant, groupId, number), undefined);
}

/** After this commit the tally's count of tickets out can only fall. */
export function closeGates(change: Change, groupId: string): void {
  for (let gate = 0; gate < GATES; gate++)
    change.mark(gateKey(change.request.tenant, groupId, gate), null);
}

/** Cancels some unclaimed members of a group that takes no more claims. It is true if none were left. */
export async function withdrawPending(request: TenantRequest, groupId: string): Promise<boolean> {
  const shards = ["pending_model_call", "waiting"].flatMap((phase) =>
    phaseShards(request.tenant, phase, groupId),
  );
  const some = shards.map(async (shard) => {
    const pointers = await readRange(request, shard, { limit: MEMBERS_PER_COMMIT });
    if (pointers.length > 0)
      await withdraw(
        request,
        pointers.map(({ value }) => value),
      );
    return pointers.length === 0;
  });
  return (await Promise.all(some)).every(Boolean);
}

/** Lets a wide job's plan hear that the change moves some of these members. */
export function wakePlan(change: Change, members: readonly (Stored<Job> | undefined)[]): void {
  const planned = members.find((member) => member?.value.membership?.planned);
  if (planned && change.writeCount > 0) owe(change, advanceWork(planned.value.id));
}

export async function withdraw(request: TenantRequest, ids: readonly string[]): Promise<void> {
  await transact(request, {
    reads: ids.map((id) => jobKey(request.tenant, id)),
    decide(members, change) {
      for (const member of members) {
        if (member?.value.progress.phase !== "pending_model_call") continue;
        const cancelled = cancelJob(member.value, member.value.revision);
        if (cancelled.ok) saveJob(change, cancelled.value, member);
      }
      wakePlan(change, members);
      return accept(undefined);
    },
  });
}
