import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import type { ToolObservation } from "../shared/http/edge.js";

export const METRICS_NAMESPACE = "AAR";

export type MetricName =
  | "Calls"
  | "Refusals"
  | "Replays"
  | "Conflicts"
  | "Faults"
  | "UnknownCommits"
  | "UnknownModelCalls"
  | "WorkFinished";

/** Counts go to CloudWatch as log lines, with the stage's name as the dimension `service`. */
export function stageCounter(
  stage: string,
): (counts: Partial<Record<MetricName, number>>, dimensions?: Record<string, string>) => void {
  const metrics = new Metrics({ namespace: METRICS_NAMESPACE, serviceName: stage });
  return (counts, dimensions = {}) => {
    const counted = Object.entries(counts).filter(([, count]) => count > 0);
    if (counted.length === 0) return;
    for (const [name, value] of Object.entries(dimensions)) metrics.addDimension(name, value);
    for (const [name, count] of counted) metrics.addMetric(name, MetricUnit.Count, count);
    metrics.publishStoredMetrics();
  };
}

/** No dimension names a tool or a tenant, since CloudWatch bills each value as its own metric. */
export function toolMetrics(stage: string): (observation: ToolObservation) => void {
  const count = stageCounter(stage);
  return ({ args, result }) => {
    const failure = result?.failure;
    const category = failure?.category ?? "";
    const reported = (args as { outcome?: unknown } | null | undefined)?.outcome;
    count({
      Calls: 1,
      Replays: Number(result?.replayed === true),
      Conflicts: Number(["conflict", "stale"].includes(category)),
      Faults: Number(["transport", "internal"].includes(category)),
      UnknownCommits: Number(failure?.certainty === "indeterminate"),
      UnknownModelCalls: Number(reported === "outcome_unknown" && result?.replayed === false),
    });
    const code = result === undefined ? "MALFORMED_ARGUMENTS" : failure?.code;
    if (code !== undefined) count({ Refusals: 1 }, { code });
  };
}
