import type { Call, History } from "./checker/history.js";

export const NO_COUNTS = {
  wrote: 0,
  read: 0,
  refused: 0,
  replayed: 0,
  unanswered: 0,
  requestCommits: 0,
  sweepCommits: 0,
  stepCommits: 0,
  steps: 0,
  modelCalls: 0,
  moves: 0,
};

type Counts = typeof NO_COUNTS;

/** Each operation is of one kind. If any commit of its own applied, it wrote, whatever it was told. */
export function countsOf({ events }: History): Counts {
  const counts = { ...NO_COUNTS };
  const kinds = new Map<Call, keyof Counts>();
  for (const { call, what } of events) {
    const isOperation = call.tool.startsWith("aar_");
    if (what.kind === "execution") counts.modelCalls++;
    else if (what.kind === "arrival") counts.moves++;
    else if (what.kind === "commit") counts[`${isOperation ? "request" : call.tool}Commits`]++;
    else if (what.kind === "request" && call.tool === "step") counts.steps++;
    if (!isOperation || kinds.get(call) === "wrote") continue;
    if (what.kind === "request") kinds.set(call, "unanswered");
    else if (what.kind === "commit") kinds.set(call, "wrote");
    else if (what.kind === "response") {
      const { replayed, failure } = what.result;
      kinds.set(call, replayed ? "replayed" : failure ? "refused" : "read");
    }
  }
  for (const kind of kinds.values()) counts[kind]++;
  return counts;
}

export function summaryOf(counts: Counts): string {
  const { wrote, read, refused, replayed, unanswered, steps, modelCalls, moves } = counts;
  const { requestCommits, sweepCommits, stepCommits } = counts;
  return [
    `Operations: wrote ${wrote}, only read ${read}, refused ${refused}, replayed ${replayed}, unanswered ${unanswered}.`,
    `Commits applied: in all ${requestCommits + sweepCommits + stepCommits}, by operations ${requestCommits}, by the sweeper ${sweepCommits}, by steps ${stepCommits}.`,
    `Work: model calls ${modelCalls}, steps ${steps}, tenants moved ${moves}.`,
  ].join("\n");
}
