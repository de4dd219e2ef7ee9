export type JsonValue =
  null | boolean | number | string | JsonValue[] | { [key: string]: JsonValue };

const MAX_DEPTH = 64;

/** Says why a value could not come back exactly as it was sent. */
export function whyNotStorable(value: unknown, depth = 0): string | undefined {
  if (value === null || typeof value === "boolean") return undefined;
  if (typeof value === "string") return value.isWellFormed() ? undefined : "holds a lone surrogate";
  if (typeof value === "number") {
    return Math.abs(value) <= Number.MAX_SAFE_INTEGER
      ? undefined
      : "holds a number beyond ±(2^53−1), which would be rounded; send it as a string";
  }
  if (typeof value !== "object") return "is not JSON";
  if (depth >= MAX_DEPTH) return `is nested deeper than ${MAX_DEPTH} levels`;
  const children: unknown[] = Array.isArray(value) ? value : Object.entries(value).flat();
  for (const child of children) {
    const reason = whyNotStorable(child, depth + 1);
    if (reason !== undefined) return reason;
  }
  return undefined;
}
