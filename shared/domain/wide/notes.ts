import type { Slice, Span } from "../context/source.js";
import { clipped } from "../job/text.js";
import { ENTRY_BYTES, listing, oneLine } from "./listing.js";

/** A piece of evidence, with the places in the context that it came from. */
export interface Note {
  readonly text: string;
  readonly spans: readonly Span[];
  /** Set when AAR found the text itself in the context. */
  readonly isQuote?: true;
}

const MAX_QUOTES_PER_REPLY = 200;
const MAX_SPANS_PER_NOTE = 8;
const NOTHING = /^\W*none\W*$/i;
const DECORATION = /^(?:[-*•>] |\d{1,3}[.)] )?\s*["“`]?|\.?["”`]?\.?$/g;
const FENCE = /^(```|<\/?(text|notes)-[0-9a-f]*>?$)/;
const REFERENCE = /\[(\d{1,5}(?:, ?\d{1,5}){0,30})\]/g;

function linesOf(reply: string): string[] {
  const lines = reply.split("\n").map(oneLine);
  const said = lines.filter((line) => line !== "" && !FENCE.test(line));
  if (NOTHING.test(said[0] ?? "")) return [];
  return Array.from(new Set(said.filter((line) => !NOTHING.test(line))));
}

/** Lower case, with every position unchanged. */
function folded(text: string): string {
  return text.replaceAll(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** Each line of a reply is a note. One that is no quotation stands for the whole chunk. */
export function notesOnChunk(reply: string, chunk: Slice): Note[] {
  let searched: string | undefined;
  return linesOf(reply).map((line, index): Note => {
    const forms = index < MAX_QUOTES_PER_REPLY ? [line, line.replaceAll(DECORATION, "")] : [];
    for (const form of forms.filter(Boolean)) {
      const at = (searched ??= folded(chunk.text)).indexOf(folded(form));
      if (at < 0) continue;
      const text = chunk.text.slice(at, at + form.length);
      const start = chunk.start + Buffer.byteLength(chunk.text.slice(0, at));
      return { text, spans: [[start, start + Buffer.byteLength(text)]], isQuote: true };
    }
    return { text: line, spans: [[chunk.start, chunk.end]] };
  });
}

/** A merged note comes from the notes that it repeats or cites, or else from all of them. */
export function mergedNotes(reply: string, inputs: readonly Note[]): Note[] {
  const keyOf = (text: string): string =>
    folded(text.replaceAll(REFERENCE, "").trim()).replaceAll(DECORATION, "");
  const byText = new Map(inputs.map((note) => [keyOf(note.text), note]));
  return linesOf(reply).flatMap((line) => {
    const text = line.replaceAll(REFERENCE, "").trim();
    const repeated = byText.get(keyOf(line));
    if (repeated) return [repeated];
    const cited = citedIn(line, inputs).map(([, note]) => note);
    if (text === "") return cited;
    const spans = (cited.length > 0 ? cited : inputs).flatMap((note) => note.spans);
    return [{ text, spans: spans.length > MAX_SPANS_PER_NOTE ? [hullOf(spans)] : spans }];
  });
}

function hullOf(spans: readonly Span[]): Span {
  return spans.reduce((a, b) => [Math.min(a[0], b[0]), Math.max(a[1], b[1])]);
}

/** The notes that a text refers to as [n] or [n, m]. */
export function citedIn(text: string, notes: readonly Note[]): [number: number, note: Note][] {
  const numbers = Array.from(text.matchAll(REFERENCE), ([, list = ""]) => list.split(","));
  return Array.from(new Set(numbers.flat().map(Number))).flatMap((number) => {
    const note = notes[number - 1];
    return note ? [[number, note] satisfies [number, Note]] : [];
  });
}

export function listNotes(notes: readonly Note[]): string {
  return listing(notes.map(({ text }, index) => [index + 1, text]));
}

export function listedBytes(notes: readonly Note[]): number {
  return notes.reduce((sum, { text }) => sum + Buffer.byteLength(text) + ENTRY_BYTES, 0);
}

/** As many notes as fit, quotations first. The last one that is kept may be cut short. */
export function trimmed(notes: readonly Note[], maxBytes: number): Note[] {
  const kept: Note[] = [];
  let left = maxBytes;
  for (const note of notes.toSorted((a, b) => Number(!a.isQuote) - Number(!b.isQuote))) {
    const text = clipped(note.text, left - ENTRY_BYTES);
    if (text === "") break;
    kept.push({ ...note, text });
    left -= listedBytes([note]);
  }
  return kept;
}
