/** One line of someone else's text, with nothing in it that could drive a terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ");
}
