import { finding, labelling, searching } from "../../support/scripted-reader.js";
import { type Drawing, usageOf } from "./money.js";

// A script that stands for the model, whoever calls it.

export const MAX_RESULT_BYTES = 4000;
/** Past this size a text leaves its record for a blob. */
export const LONG = "y".repeat(2100);
const TOO_LONG = "z".repeat(MAX_RESULT_BYTES + 1);

/** Three in five of the script's plain answers fit it. */
export const SCHEMA = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };

const label = labelling((text) => /red|blue/.exec(text)?.[0]);
const find = finding("vault");
const search = searching("vault");

export function outputFor({ random }: Drawing, prompt: string): string {
  if (prompt.includes("<records-")) return random.chance(0.1) ? "No idea." : label(prompt);
  if (/<(text|notes)-/.test(prompt)) return find(prompt);
  if (prompt.includes('"search"')) return search(prompt);
  const note = random.hex() + (random.chance(0.1) ? LONG : "");
  return random.pick([
    note,
    JSON.stringify({ note }),
    ...Array(3).fill(`{"n":1,"note":"${note}"}`),
  ]);
}

/** A run's output is the provider's whole response, and not only the model's words. */
export const asResponse = (text: string) => JSON.stringify({ text });

export function outcomeFor(caller: Drawing, prompt: string, ticket): any {
  const kind = caller.random.below(100);
  const usage = usageOf(caller, ticket);
  if (kind < 4)
    return { outcome: "failed_certain", failure_code: "REFUSED", ...(kind < 2 && usage) };
  if (kind < 10) return { outcome: "outcome_unknown" };
  const output_text = kind < 11 ? TOO_LONG : outputFor(caller, prompt);
  const output_truncated = kind < 16 && prompt.startsWith("Say ");
  return { outcome: "succeeded", output_text, output_truncated, ...usage };
}
