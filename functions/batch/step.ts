import { takeStep, type StepResult } from "../../shared/steps/step.js";
import { stageRuntime } from "../stage-runtime.js";

const runtime = stageRuntime();

export function handler(event: unknown): Promise<StepResult> {
  return takeStep(runtime, event);
}
