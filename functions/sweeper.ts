import { describeError, jsonLines } from "../shared/http/log.js";
import { sweep } from "../shared/sweep/sweep.js";
import { variable } from "./environment.js";
import { stageCounter } from "./metrics.js";
import { stageRuntime } from "./stage-runtime.js";

const runtime = stageRuntime();
const count = stageCounter(variable("AAR_STAGE"));
const log = jsonLines(process.stdout);

export async function handler(): Promise<{ finished: number }> {
  const { finished, errors } = await sweep(runtime);
  count({ WorkFinished: finished });
  for (const error of errors) log("ERROR", "sweep", { error: describeError(error) });
  // A failed invocation is what the alarm counts. The work stays due for the next one.
  if (errors.length > 0) throw new Error(`${errors.length} pieces of due work failed.`);
  return { finished };
}
