import { hash } from "node:crypto";
import { configure } from "safe-stable-stringify";

const stringify = configure({ strict: true });

/** RFC 8785 canonical JSON. */
export function canonicalJson(value: unknown): string {
  return stringify(value) ?? "null";
}

export function digestOfBytes(bytes: Uint8Array | string): string {
  return `sha256:${hash("sha256", bytes)}`;
}

/** A text is digested as its JSON-quoted string, like any other value. */
export function digestOf(value: unknown): string {
  return digestOfBytes(canonicalJson(value));
}

/** The first 128 bits of a value's digest, in hex, for ids and storage keys. */
export function shortDigestOf(value: unknown): string {
  return hash("sha256", canonicalJson(value)).slice(0, 32);
}
