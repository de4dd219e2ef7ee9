/** A stretch of one line. */
interface Run {
  readonly bytes: number;
  readonly isBlank: boolean;
}

/** How many non-blank lines fall in each length class, by the class's longest length in bytes. */
export type LengthCounts = Readonly<Record<number, number>>;

/** What a part adds to its context's lines, in a form that joins with its neighbours'. */
export interface PartLines {
  readonly newlines: number;
  /** The text before the first newline, which is all of it if there is none. */
  readonly first: Run;
  readonly last: Run;
  readonly between: LengthCounts;
}

export interface LineFigures {
  readonly lineCount: number;
  readonly lengths: LengthCounts;
}

const NO_RUN: Run = { bytes: 0, isBlank: true };

export function measureLines(text: string): PartLines {
  const lines = text.split("\n");
  const between: Record<number, number> = {};
  for (const line of lines.slice(1, -1)) countRun(between, runOf(line));
  return {
    newlines: lines.length - 1,
    first: runOf(lines[0] ?? ""),
    last: runOf(lines.at(-1) ?? ""),
    between,
  };
}

export function joinLines(parts: readonly PartLines[]): LineFigures {
  const lengths: Record<number, number> = {};
  let lineCount = 0;
  let open = NO_RUN;
  for (const { newlines, first, last, between } of parts) {
    open = { bytes: open.bytes + first.bytes, isBlank: open.isBlank && first.isBlank };
    if (newlines === 0) continue;
    countRun(lengths, open);
    for (const [length, count] of lengthEntries(between))
      lengths[length] = (lengths[length] ?? 0) + count;
    lineCount += newlines;
    open = last;
  }
  countRun(lengths, open);
  return { lineCount: lineCount + Number(open.bytes > 0), lengths };
}

export function lengthEntries(lengths: LengthCounts): [length: number, count: number][] {
  return Object.entries(lengths).map(([length, count]) => [Number(length), count]);
}

/** The number of non-blank lines. */
export function recordCount({ lengths }: LineFigures): number {
  return Object.values(lengths).reduce((sum, count) => sum + count, 0);
}

function runOf(text: string): Run {
  return { bytes: Buffer.byteLength(text), isBlank: text.trim() === "" };
}

/** Each class is up to a quarter longer than the one below it. */
function countRun(counts: Record<number, number>, { bytes, isBlank }: Run): void {
  if (isBlank) return;
  const step = 2 ** Math.max(3, 29 - Math.clz32(bytes));
  const length = Math.ceil(bytes / step) * step;
  counts[length] = (counts[length] ?? 0) + 1;
}
