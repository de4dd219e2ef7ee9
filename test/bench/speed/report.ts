import { cpus } from "node:os";
import { rewriteSections } from "../../support/doc-tables.js";

export const whole = (value: number) => Math.round(value).toLocaleString("en");
/** Rounded down to 5%, since a rerun does not repeat a finer figure. */
export const percent = (share: number) => `${5 * Math.floor(20 * share)}%`;
export const verdict = (text: string, isMet: boolean) => (isMet ? text : `**${text}, missed**`);

export const MACHINE = `Node ${process.versions.node} on ${cpus().length} cores of ${cpus()[0]?.model}`;

/** Prints sections and rewrites them in the page. The exit code is 1 if a target was missed. */
export async function report(sections: Record<string, string[]>): Promise<never> {
  const text = Object.values(sections)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
  console.log(text);
  await rewriteSections("docs/evidence.md", sections);
  process.exit(text.includes(", missed**") ? 1 : 0);
}
