import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { access, constants, rename, rm, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { formatFor } from "./output-formats.js";

export interface OutputFlags {
  readonly out: string;
  readonly bom?: boolean;
}

export interface AnnotatedRows {
  /** Each row as one JSON object. They are read twice: the first time for their columns. */
  inputs(): AsyncIterable<string>;
  readonly added: readonly string[];
  rows(): AsyncIterable<readonly [input: string, added: readonly (string | null)[]]>;
}

const KEY_OR_BRACE = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]/g;

/** Finds out before any call is paid for that the answers will have somewhere to go. */
export async function checkWritable(out: string, input?: string): Promise<void> {
  await access(dirname(out), constants.W_OK).catch((cause: Error) => {
    throw new Error(`Cannot write ${out}: its folder is missing or read-only.`, { cause });
  });
  const [target, source] = await Promise.all(
    [out, input ?? ""].map((path) => stat(path).catch(() => undefined)),
  );
  if (target?.isDirectory()) throw new Error(`Cannot write ${out}: it is a folder.`);
  if (target && target.ino === source?.ino && target.dev === source.dev)
    throw new Error("--out is the input file. Choose another, so that the run can be resumed.");
}

export async function checkOutput(out: string, input?: string): Promise<void> {
  formatFor(out);
  await checkWritable(out, input);
}

/** Writes rows with some columns added, all or nothing, in the format of the file's extension. */
export async function writeTable({ out, bom }: OutputFlags, table: AnnotatedRows): Promise<void> {
  const columns = new Set<string>();
  for await (const input of table.inputs()) for (const key of keysOf(input)) columns.add(key);
  const format = formatFor(out)([...columns], namesBeside(columns, table.added));

  async function* text(): AsyncGenerator<string> {
    yield (bom ? "\uFEFF" : "") + format.header;
    for await (const [input, added] of table.rows()) yield format.line(input, added);
  }

  const draft = `${out}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    await pipeline(text, createWriteStream(draft, { flush: true }));
    await rename(draft, out);
  } finally {
    await rm(draft, { force: true });
  }
}

/** JSON.parse would move a key such as "2024" to the front. */
function* keysOf(json: string): Generator<string> {
  let depth = 0;
  for (const [token, quoted, colon] of json.matchAll(KEY_OR_BRACE)) {
    if (quoted === undefined) depth += token === "{" ? 1 : -1;
    else if (colon && depth === 1) yield JSON.parse(quoted) as string;
  }
}

/** An earlier run's output can be this one's input, and keeps its columns. */
function namesBeside(columns: ReadonlySet<string>, added: readonly string[]): string[] {
  for (let round = 1; ; round++) {
    const names = added.map((name) => (round === 1 ? name : `${name}_${round}`));
    if (!names.some((name) => columns.has(name))) return names;
  }
}
