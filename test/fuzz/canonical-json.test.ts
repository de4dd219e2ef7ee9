import canonicalize from "canonicalize";
import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson } from "../../shared/domain/digest.js";

// Stored digests and keys depend on every byte, so the RFC's own library is the reference.
test("canonical JSON is that of RFC 8785", () => {
  const names = fc.constantFrom("__proto__", "toJSON", "10", "9", "", "\uFB33", "😀", "a", "B");
  const json = fc.jsonValue({ stringUnit: "binary" });
  const values = fc.oneof(
    json,
    fc.dictionary(names, fc.option(json, { nil: undefined })),
    fc.array(fc.option(json, { nil: undefined })),
    fc.dictionary(fc.string(), fc.integer(), { minKeys: 30, maxKeys: 300, size: "large" }),
    fc.string({ unit: "binary-ascii", minLength: 100, maxLength: 6000, size: "max" }),
  );
  fc.assert(
    fc.property(values, (value) => {
      expect(canonicalJson(value)).toBe(canonicalize(value));
    }),
    { seed: 1, numRuns: 500 },
  );
});
