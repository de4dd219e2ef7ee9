import fc from "fast-check";

// Values are JSON text, since some cannot be JavaScript values: 1e999, or nesting past the stack.

const json = (value: unknown) => JSON.stringify(value);
const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);

const LIMITS = [1, 4, 8, 50, 64, 128, 200, 256, 512, 1024, 16_384, 32_768, 65_536, 262_144];
const aroundLimits = LIMITS.flatMap((limit) => [limit - 1, limit, limit + 1]);

const NUMBERS = [
  ["0", "-0", "-1", "0.5", "1.0", "1e3", "1e-999", "1e21", "1e999", "-1e999"],
  ["9007199254740991", "9007199254740992", "-9007199254740991", "18446744073709551616"],
  [...aroundLimits, 9999, 10_000, 60_001, 604_800, 604_801, 2 ** 31, 2 ** 32].map(json),
].flat();

const TEXTS = [
  ["", " ", " x", "\n", "\0", "a\0b", "\ud800", "x\udfff", "\ufeff", "\uffff", "\u2028"],
  ["e\u0301", "\ufb2c".repeat(128), "\u{1d160}".repeat(85), "\u{10ffff}", "İ", "ß"],
  ["__proto__", "constructor", "toJSON", "/", "../..", "%00", "$&", "null", "7", "[]", "{}"],
  ["{{", "{{}}", "{{n}}{{n", "{{__proto__}}", "(", "a{1000}{1000}", "(a*)*b", "^", "\\C"],
  ["job-", "job-0-w", "job-0-w.0", "batch-0", "batch-0.999999999", "job-0.1.2", "op-"],
  [`sha256:${"0".repeat(64)}`, `op-${"0".repeat(44)}`, "1e999", nested(50_000)],
]
  .flat()
  .map(json);

const SHAPES = [
  ["null", "true", "false", "[]", "{}", "[null]", "[[]]", "[{}]", '[""]', '["a","a"]'],
  ['{"__proto__":{"polluted":1}}', '{"toJSON":1}', '{"length":1e9}', '{"\\ud800":1}'],
  ['{"toString":null}', '{"a":1e999}', nested(64), nested(65), nested(100_000)],
  [50, 51, 256, 257, 501].map((length) => json(Array.from({ length }, (_, n) => `k${n}`))),
].flat();

const textAtALimit = fc
  .tuple(fc.constantFrom("x", "é", "😀", '"', "\u0001", "\n"), fc.constantFrom(...aroundLimits))
  .map(([unit, length]) => json(unit.repeat(length)));

const texts = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...TEXTS) },
  { weight: 2, arbitrary: textAtALimit },
  fc.string({ unit: "binary" }).map(json),
);

/** For each kind of value that an argument holds, mostly bad values of that kind. */
export const badValues = fc.record({
  string: texts,
  number: fc.constantFrom(...NUMBERS),
  any: fc.oneof(texts, fc.constantFrom(...NUMBERS), fc.constantFrom(...SHAPES), fc.json()),
});
