import * as z from "zod";
import type { Group } from "../domain/group/group.js";
import { spreadOf, waitSeconds } from "../domain/group/pacing.js";
import { times } from "../records/core/record.js";
import { beginRequest, type TenantRequest } from "../records/core/request.js";
import type { Runtime } from "../records/core/runtime.js";
import { collectGroup } from "../records/group/collect.js";
import { readGroup } from "../records/group/layout.js";
import { plannerOf } from "../records/group/planner.js";
import { readTally } from "../records/job/membership.js";

/** All that the state machine knows of a group, of whatever kind. */
export const referenceSchema = z.object({ tenant: z.string(), batchId: z.string() });

const eventSchema = referenceSchema.extend({ step: z.enum(["prepare", "collect"]) });

export type StepResult =
  | { readonly next: "again"; readonly waitSeconds: number }
  | { readonly next: "done" }
  | { readonly next: "shards"; readonly shards: number[]; readonly shardsAtOnce: number };

export const DONE: StepResult = { next: "done" };

export function again(seconds = 0): StepResult {
  return { next: "again", waitSeconds: seconds };
}

export function stepRequest(runtime: Runtime, tenant: string): TenantRequest {
  return beginRequest(runtime, { tenant, subject: "batch" });
}

/** One pass at the step before the shards, or at the one after them. */
export async function takeStep(runtime: Runtime, event: unknown): Promise<StepResult> {
  const { step, tenant, batchId } = eventSchema.parse(event);
  const request = stepRequest(runtime, tenant);
  return step === "prepare" ? prepare(request, batchId) : collect(request, batchId);
}

async function prepare(request: TenantRequest, id: string): Promise<StepResult> {
  const before = (await readGroup(request, id))?.value;
  if (before && !(await (await plannerOf(before)).prepare(request, before))) return again();
  const group = (await readGroup(request, id))?.value;
  if (group === undefined || group.stop) return DONE;
  return shardsOf(group);
}

function shardsOf(group: Group): StepResult {
  const shards = times(group.shardCount, (index) => index);
  return { next: "shards", shards, shardsAtOnce: spreadOf(group).shards };
}

async function collect(request: TenantRequest, id: string): Promise<StepResult> {
  const collection = await collectGroup(request, id);
  if (collection !== "waiting") return collection === "done" ? DONE : again();
  const now = request.world.now();
  const stored = await readGroup(request, id);
  const pause = again(waitSeconds(now - (stored?.createdAt ?? now)));
  if (stored?.value.runner !== "function" || stored.value.stop) return pause;
  // A row that is reconciled after its shard has ended may have another call to make.
  const { pending } = await readTally(request, id);
  // An execution that began under an older definition knows only the pause.
  return pending > 0 ? { ...pause, ...shardsOf(stored.value) } : pause;
}
