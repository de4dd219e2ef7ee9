import { type Group, pastDeadline } from "../../domain/group/group.js";
import { dueWorkOf, type WorkOf } from "../core/due-work.js";
import type { Progress } from "../core/progress.js";
import { readRange } from "../core/ranges.js";
import type { Stored } from "../core/record.js";
import type { TenantRequest } from "../core/request.js";
import { randomBelow } from "../core/runtime.js";
import { startOn } from "../core/settle.js";
import { collectGroup } from "./collect.js";
import { readGroup } from "./layout.js";
import { reviseGroup } from "./lifecycle.js";
import { plannerOf } from "./planner.js";
import type { Executions } from "./settings.js";
import { advanceWork, isWideId } from "./wide/layout.js";

/** Step Functions is eventually consistent, so a new execution may seem to be missing. */
const VISIBLE_WITHIN_MS = 120_000;

/** In process a pass is short, since other work and the end of a command wait for it. */
const LOCAL_WINDOW_MS = 7000;
const MAX_DUE_LOOKED_AT = 32;

type Tending = WorkOf<"batch" | "advance">;

/** Takes a group as far as it can go: its planner makes the next calls, or it winds down. */
export async function tendGroup(request: TenantRequest, work: Tending): Promise<Progress> {
  return tend(request, work, await readGroup(request, work.id));
}

async function tend(
  request: TenantRequest,
  { kind, id }: Tending,
  stored: Stored<Group> | undefined,
): Promise<Progress> {
  if (stored === undefined || stored.value.finishedAt !== undefined) return "done";
  const group = stored.value;
  const now = request.world.now();
  const executions = request.batches?.executions;
  const hasMachine = executions && (group.kind === "rows" || group.runner === "function");
  // The end of a group does not depend on its execution, which may be asleep or dead.
  if (kind === "batch" && hasMachine && !group.stop && !pastDeadline(group, now)) {
    await watchExecution(request, executions, stored);
    return "more";
  }
  const deadline = Math.min(request.deadline, executions ? Infinity : now + LOCAL_WINDOW_MS);
  const pass = { ...request, deadline };
  const planned = await (await plannerOf(group)).plan(pass, group);
  if (planned === "more") return planned;
  if (planned === "waiting")
    return kind === "advance" ? "done" : { notBefore: group.closesAt ?? 0 };
  const collection = await collectGroup(pass, id);
  return collection === "done" || (collection === "waiting" && kind === "advance")
    ? "done"
    : "more";
}

async function watchExecution(
  request: TenantRequest,
  executions: Executions,
  { value: { id, execution: known }, updatedAt }: Stored<Group>,
): Promise<void> {
  if (known === undefined) await executions.start(request.tenant, id);
  const execution = known === undefined ? "running" : await executions.status(id);
  if (execution === "missing" && request.world.now() < updatedAt + VISIBLE_WITHIN_MS) return;
  await reviseGroup(request, id, (group) =>
    group.execution === execution ? group : { ...group, execution },
  );
}

/** Gets a group that was just started or stopped going. The sweeper does what this does not. */
export function launchGroup(request: TenantRequest, id: string): Promise<void> {
  return startOn(request, { kind: "batch", id }, async (brief, work) => {
    const stored = await readGroup(brief, id);
    // Only the sweeper may describe an execution.
    return stored?.value.execution && !stored.value.stop ? "more" : tend(brief, work, stored);
  });
}

function takeTurn(request: TenantRequest, work: WorkOf<"advance">): Promise<void> {
  const name = `${request.tenant}/advance/${work.id}`;
  return request.turns.take(name, () => startOn(request, work, tendGroup));
}

/** Starts on what a command left owing, if it was on a wide job or on one of its calls. */
export async function advanceAfter(request: TenantRequest, jobId: string): Promise<void> {
  const work = advanceWork(jobId);
  if (isWideId(work.id)) await takeTurn(request, work);
}

/** Starts on some wide job that is behind with its plan. It is false if none is. */
export async function advanceAny(request: TenantRequest, within?: string): Promise<boolean> {
  if (within !== undefined && !isWideId(within)) return false;
  const due = await readRange(request, dueWorkOf(request.tenant, "advance"), {
    limit: MAX_DUE_LOOKED_AT,
  });
  const works = due
    .map(({ value }) => value.work as WorkOf<"advance">)
    .filter(({ id }) => within === undefined || id === within);
  const work = works[randomBelow(request.world, works.length || 1)];
  if (work) await takeTurn(request, work);
  return work !== undefined;
}
