import { createHash } from "node:crypto";

/** Canonical JSON written apart from the product's, so that digests are checked as a client would. */
function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const fields = Object.keys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
  return `{${fields.join(",")}}`;
}

export const digest = (value) =>
  `sha256:${createHash("sha256").update(canonical(value)).digest("hex")}`;

export function digestWithout(object, field) {
  const { [field]: _own, ...rest } = object;
  return digest(rest);
}
