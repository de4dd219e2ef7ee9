import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { access, constants, rename, rm, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { isBlank, linesOf } from "../../shared/domain/batch/lines.js";
import type { RowResult } from "../../shared/domain/batch/result.js";
import type { BatchView } from "../../shared/domain/batch/view.js";
import type { AarClient } from "../client/client.js";
import { downloadContext } from "../contexts/download.js";
import { findContext } from "../contexts/upload.js";
import { accepted } from "../refusal.js";
import { formatFor } from "./output-formats.js";

export interface OutputFlags {
  readonly out: string;
  readonly bom?: boolean;
}

const ADDED = ["aar_answer", "aar_state", "aar_failure"];
const KEY_OR_BRACE = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]/g;

/** Finds out before any call is paid for that the answers will have somewhere to go. */
export async function checkOutput(out: string, input?: string): Promise<void> {
  formatFor(out);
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

/** Writes each input row with its result, all or nothing, and counts the states that it wrote. */
export async function writeResults(
  client: AarClient,
  batch: BatchView,
  { out, bom }: OutputFlags,
): Promise<BatchView["rows"]> {
  const hasInput =
    batch.failure_code !== "BATCH_ROW_INVALID" &&
    (await findContext(client, batch.context_id))?.digest === batch.context_digest;
  if (!hasInput) console.error("The input is deleted or invalid, so rows have only their numbers.");
  const inputs = (): AsyncGenerator<string> => (hasInput ? rowsOf(client, batch) : numbers(batch));

  const columns = new Set<string>();
  for await (const input of inputs()) for (const key of keysOf(input)) columns.add(key);
  const format = formatFor(out)([...columns], addedBeside(columns));
  const counts = {
    pending: 0,
    claimed: 0,
    succeeded: 0,
    failed: 0,
    indeterminate: 0,
    cancelled: 0,
    not_run: 0,
  };

  async function* text(): AsyncGenerator<string> {
    yield (bom ? "\uFEFF" : "") + format.header;
    const rows = inputs();
    for await (const { state, answer, failure_code, failure_message } of resultsOf(client, batch)) {
      const failure = [failure_code, failure_message].filter(Boolean).join(": ") || null;
      counts[state]++;
      yield format.line((await rows.next()).value as string, [answer, state, failure]);
    }
  }

  const draft = `${out}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    await pipeline(text, createWriteStream(draft, { flush: true }));
    await rename(draft, out);
  } finally {
    await rm(draft, { force: true });
  }
  return counts;
}

async function* resultsOf(client: AarClient, { batch_id }: BatchView): AsyncGenerator<RowResult> {
  let cursor: string | undefined;
  do {
    const answer = await client.call("aar_batch_results", { batch_id, limit: 200, cursor });
    yield* accepted(answer, "results").results;
    cursor = answer.next_cursor ?? undefined;
  } while (cursor !== undefined);
}

async function* rowsOf(client: AarClient, { context_id }: BatchView): AsyncGenerator<string> {
  for await (const line of linesOf(downloadContext(client, context_id)))
    if (!isBlank(line)) yield line.text.trim();
}

async function* numbers({ row_count }: BatchView): AsyncGenerator<string> {
  for (let row = 0; row < row_count; row++) yield JSON.stringify({ aar_row: row });
}

/** JSON.parse would move a key such as "2024" to the front. */
function* keysOf(json: string): Generator<string> {
  let depth = 0;
  for (const [token, quoted, colon] of json.matchAll(KEY_OR_BRACE)) {
    if (quoted === undefined) depth += token === "{" ? 1 : -1;
    else if (colon && depth === 1) yield JSON.parse(quoted) as string;
  }
}

/** An earlier batch's output can be this one's input, and keeps its columns. */
function addedBeside(columns: ReadonlySet<string>): string[] {
  for (let round = 1; ; round++) {
    const names = ADDED.map((name) => (round === 1 ? name : `${name}_${round}`));
    if (!names.some((name) => columns.has(name))) return names;
  }
}
