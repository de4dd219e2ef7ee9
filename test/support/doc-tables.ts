import { readFileSync, writeFileSync } from "node:fs";
import { format, resolveConfig } from "prettier";

export const row = (...cells: unknown[]) => `| ${cells.join(" | ")} |`;

/** The head of a table whose first column names its rows, and whose others hold figures. */
export const header = (...names: string[]) => [
  row(...names),
  row("---", ...names.slice(1).map(() => "--:")),
];

/** A page with new lines between each `<!-- name -->` and its `<!-- /name -->`. */
export async function withSections(path: string, sections: Record<string, string[]>) {
  let page = readFileSync(path, "utf8");
  for (const [name, lines] of Object.entries(sections)) {
    const section = new RegExp(`(?<=<!-- ${name} -->)[^]*(?=<!-- /${name} -->)`);
    if (!section.test(page)) throw new Error(`${path} has no section "${name}".`);
    page = page.replace(section, () => `\n\n${lines.join("\n")}\n\n`);
  }
  return format(page, { ...(await resolveConfig(path)), filepath: path });
}

export async function rewriteSections(path: string, sections: Record<string, string[]>) {
  writeFileSync(path, await withSections(path, sections));
  console.log(`Wrote ${path}`);
}
