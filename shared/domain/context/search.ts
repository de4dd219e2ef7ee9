import type { RE2JS } from "re2js";
import { accept, refuse, type Decision } from "../decision.js";
import { invalidArgument } from "../failure.js";
import { clipped } from "../job/text.js";
import { readSlice, type Source } from "./source.js";

export type Pattern = RE2JS;

export interface Match {
  readonly start: number;
  readonly end: number;
  readonly line: number;
  readonly text: string;
  /** The match with what surrounds it on its line. */
  readonly excerpt: string;
}

export const MAX_PATTERN_LENGTH = 256;

// Matching is linear in the text, with the size of the compiled pattern as its factor.
const MAX_PROGRAM_SIZE = 400;
const WINDOW_BYTES = 16 * 1024;
/** Windows overlap by this much, so only a longer match can be missed or cut short. */
const OVERLAP_BYTES = 1024;
const SURROUNDING_CHARACTERS = 120;
const MAX_MATCH_BYTES = 256;

export async function compilePattern(pattern: string): Promise<Decision<Pattern>> {
  const { RE2JS } = await import("re2js");
  try {
    const compiled = RE2JS.compile(pattern, RE2JS.MULTILINE);
    if (compiled.programSize() <= MAX_PROGRAM_SIZE) return accept(compiled);
    return refuse(
      invalidArgument(
        "The pattern is too complex. Use smaller repeat counts, or fewer alternatives.",
      ),
    );
  } catch (error) {
    return refuse(
      invalidArgument(
        `The pattern is not valid RE2, which has no look-around or back-references: ${(error as Error).message}`,
      ),
    );
  }
}

export interface SearchRequest {
  readonly from: number;
  readonly to: number;
  readonly limit: number;
  /** Asked between small steps. The search always makes some headway. */
  mustStop(): boolean;
}

/** The non-empty matches that start in a span. `next` is where to go on, if the span has not ended. */
export async function search(
  source: Source,
  pattern: Pattern,
  request: SearchRequest,
): Promise<{ matches: Match[]; next?: number }> {
  const matches: Match[] = [];
  const to = Math.min(request.to, source.sizeBytes);
  let position = request.from;
  while (position < to) {
    const windowEnd = Math.min(to, position + WINDOW_BYTES);
    // The text before the window gives ^ and \b their context, and the excerpt its start.
    const before = await readSlice(source, position - SURROUNDING_CHARACTERS, position);
    const ahead = await readSlice(source, position, windowEnd + OVERLAP_BYTES);
    const text = before.text + ahead.text;
    // Where the window cuts the text, one more character keeps $ from matching at the cut.
    const probe = ahead.end < source.sizeBytes ? `${text}\0` : text;
    const positionOf = (index: number): number =>
      before.start + Buffer.byteLength(text.slice(0, index));
    const matcher = pattern.matcher(probe);
    for (
      let found = pattern.test(probe) && matcher.find(before.text.length);
      found;
      found = matcher.find()
    ) {
      const [start, end] = [matcher.start(), matcher.end()];
      if (positionOf(start) >= windowEnd) break;
      if (end > start) {
        const where = { start: positionOf(start), end: positionOf(end) };
        matches.push({
          ...where,
          line: await source.lineAt(where.start),
          ...quoted(text, start, end),
        });
      }
      const reached = positionOf(end);
      if (reached <= position) continue;
      position = reached;
      if (position < to && (matches.length >= request.limit || request.mustStop()))
        return { matches, next: position };
    }
    position = Math.max(position, await nextCharacter(source, windowEnd));
    if (position < to && request.mustStop()) return { matches, next: position };
  }
  return { matches };
}

/** A character that starts inside a window belongs to it, so the next window starts after it. */
async function nextCharacter(source: Source, position: number): Promise<number> {
  const bytes = await source.bytes(position, position + 4);
  const offset = bytes.findIndex((byte) => (byte & 0xc0) !== 0x80);
  return position + (offset < 0 ? bytes.length : offset);
}

function quoted(window: string, start: number, end: number): Pick<Match, "text" | "excerpt"> {
  const text = clipped(window.slice(start, end), MAX_MATCH_BYTES);
  const before = window
    .slice(Math.max(0, start - SURROUNDING_CHARACTERS), start)
    .split("\n")
    .at(-1);
  const [after] = window
    .slice(start + text.length, start + text.length + SURROUNDING_CHARACTERS)
    .split("\n");
  return { text, excerpt: `${before}${text}${after}`.toWellFormed() };
}
