export const EXIT_CODES = {
  /** A bad argument or setting, or no answer. */
  error: 1,
  /** A tool gave a result whose `failure` is set. */
  refused: 2,
} as const;
