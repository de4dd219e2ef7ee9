import type { ExecutorAnswer, Invoke } from "../../shared/steps/function-call.js";
import { takeShardStep } from "../../shared/steps/shard.js";
import type { StepResult } from "../../shared/steps/step.js";
import { variable } from "../environment.js";
import { stageCounter } from "../metrics.js";
import { stageRuntime } from "../stage-runtime.js";
import { lambdaInvoker } from "./invoke.js";

const runtime = stageRuntime();
const count = stageCounter(variable("AAR_STAGE"));
const invoke = lambdaInvoker();

const countingInvoke: Invoke = async (executor, event) => {
  const answer = (await invoke(executor, event)) as ExecutorAnswer | null;
  count({ UnknownModelCalls: Number(answer?.outcome === "outcome_unknown") });
  return answer;
};

export function handler(event: unknown): Promise<StepResult> {
  return takeShardStep(runtime, countingInvoke, event);
}
