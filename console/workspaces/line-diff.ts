export interface DiffLine {
  readonly text: string;
  readonly isChanged: boolean;
}

/** Past this, the lines between the common start and the common end all count as changed. */
const MAX_CELLS = 1_000_000;

/** Marks the lines of each side that are outside a longest common subsequence. */
export function lineDiff(before: string[], after: string[]): [DiffLine[], DiffLine[]] {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const middle = (lines: string[]): string[] => lines.slice(head, lines.length - tail);
  const [keptBefore, keptAfter] = commonLines(middle(before), middle(after));
  const marked = (lines: string[], kept: Set<number>): DiffLine[] =>
    lines.map((text, at) => ({
      text,
      isChanged: at >= head && at < lines.length - tail && !kept.has(at - head),
    }));
  return [marked(before, keptBefore), marked(after, keptAfter)];
}

function commonLines(a: string[], b: string[]): [Set<number>, Set<number>] {
  const kept: [Set<number>, Set<number>] = [new Set(), new Set()];
  if (a.length * b.length > MAX_CELLS) return kept;
  const width = b.length + 1;
  const lengths = new Uint16Array((a.length + 1) * width);
  const from = (i: number, j: number): number => lengths[i * width + j]!;
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      lengths[i * width + j] =
        a[i] === b[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) {
      kept[0].add(i++);
      kept[1].add(j++);
    } else if (from(i + 1, j) >= from(i, j + 1)) i++;
    else j++;
  }
  return kept;
}
