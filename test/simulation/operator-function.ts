import type { World } from "../../shared/records/core/runtime.js";
import { outcomeFor } from "./callers/model.js";
import type { Call } from "./checker/history.js";
import type { Stage } from "./stage.js";

const TIMEOUT_MS = 130_000;
const CRASHED = { outcome: "outcome_unknown", failure_code: "FUNCTION_ERROR" };

/** The operator's function, as a step sees it. A step that has died hears nothing. */
export async function invokeFunction(stage: Stage, step: Call, world: World, { call, ticket }) {
  const { random } = stage;
  if (stage.strikes("busy function", step)) {
    await world.sleep(random.fraction() * 20);
    return { outcome: "not_started", retry_after_seconds: random.pick([undefined, 0, 1, 400]) };
  }
  stage.record(step, { kind: "execution", ticket });
  const outcome = outcomeFor(stage, call.prompt, ticket);
  const [answer, takesMs] = stage.strikes("broken function", step)
    ? random.pick([
        [CRASHED, 100],
        [CRASHED, TIMEOUT_MS],
        [null, 100],
        [{ ...outcome, input_tokens: "many" }, 100],
      ])
    : [outcome, random.pick([10, 10, 300, 5000])];
  await world.sleep(takesMs * (0.5 + random.fraction() / 2));
  stage.record(step, { kind: "answer", ticket, isPaid: answer?.outcome === "succeeded" });
  return answer;
}
