import { digestOfBytes } from "../digest.js";

/**
 * Marks a text as data inside a prompt. The markers hold part of the text's own digest, so the
 * text cannot end its fence early, and the same text always gives the same prompt.
 */
export function fenced(label: string, content: string): string {
  const mark = digestOfBytes(content).slice(-12);
  return `<${label}-${mark}>\n${content}\n</${label}-${mark}>`;
}
