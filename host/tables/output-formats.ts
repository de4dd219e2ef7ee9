import { extname } from "node:path";
import { stringify } from "csv-stringify/sync";
import { cellText, parseRow } from "../../shared/domain/batch/row.js";

export interface OutputFormat {
  readonly header: string;
  /** `input` is a row as one JSON object, and `added` has a value for each added column. */
  line(input: string, added: readonly (string | null)[]): string;
}

export type FormatMaker = (columns: readonly string[], added: readonly string[]) => OutputFormat;

const FORMATS = new Map<string, FormatMaker>([
  [".jsonl", jsonLines],
  [".ndjson", jsonLines],
  [".csv", delimited(",")],
  [".tsv", delimited("\t")],
]);

export function formatFor(path: string): FormatMaker {
  const format = FORMATS.get(extname(path).toLowerCase());
  if (format === undefined) throw new Error("--out must end in .csv, .tsv or .jsonl.");
  return format;
}

/** The input's own text is kept, so no number is rounded and no key moves. */
function jsonLines(_columns: readonly string[], names: readonly string[]): OutputFormat {
  return {
    header: "",
    line(input, added) {
      const fields = names.map(
        (name, at) => `${JSON.stringify(name)}:${JSON.stringify(added[at])}`,
      );
      const own = input.slice(1, -1).trim();
      return `{${(own === "" ? fields : [own, ...fields]).join(",")}}\n`;
    },
  };
}

function delimited(delimiter: string): FormatMaker {
  // A spreadsheet may split at another locale's delimiter, and so start a cell inside one of ours.
  const options = { delimiter, quoted_match: /[,;\t\r]/ };
  const record = (cells: readonly string[]): string => stringify([cells.map(inert)], options);
  return (columns, names) => ({
    header: record([...columns, ...names]),
    line(input, added) {
      const row = parseRow(input);
      const own = columns.map((column) => (Object.hasOwn(row, column) ? row[column] : null));
      return record([...own, ...added].map(cellText));
    },
  });
}

const FORMULA = /^\s*[=+\-@＝＋－＠]/;
const PLAIN_NUMBER = /^ *[+-](\d[\d.,]*|\.\d+)([eE][+-]?\d+)?%? *$/;

/** An apostrophe makes a spreadsheet take a cell as text. */
function inert(cell: string): string {
  return FORMULA.test(cell) && !PLAIN_NUMBER.test(cell) ? `'${cell}` : cell;
}
