import * as z from "zod";
import { whyNotStorable, type JsonValue } from "./json-value.js";

/** Text that UTF-8 can hold. */
export const text = z.string().refine((value) => value.isWellFormed(), "holds a lone surrogate");

function withLength(schema: z.ZodString, maxLength: number): z.ZodString {
  // A code point is at most two UTF-16 units, so a huge string is refused without a count.
  const fits = (value: string): boolean =>
    value.length <= maxLength ||
    (value.length <= 2 * maxLength && Array.from(value).length <= maxLength);
  return schema
    .refine((value) => value !== "" && fits(value), `must have 1 to ${maxLength} characters`)
    .meta({ minLength: 1, maxLength });
}

export function shortText(maxLength: number): z.ZodString {
  return withLength(text, maxLength);
}

function tidy(schema: z.ZodString): z.ZodString {
  return schema
    .refine((value) => !/\p{Cc}/u.test(value), "must hold no control character")
    .refine((value) => value === value.trim(), "must have no white space at either end");
}

export function label(maxLength: number): z.ZodString {
  return tidy(shortText(maxLength));
}

/** A name that a user chooses: of a workspace, a key, a context or an idempotency key. */
export const name = tidy(withLength(text.normalize("NFC"), 128));

export const namePrefix = text.normalize("NFC").max(256);

/** An id that AAR issued. Any other string is simply not found. */
export const issuedId = shortText(128);

export const digest = z
  .string()
  .regex(/^sha256:[0-9a-f]{64}$/, "must be sha256: and 64 lowercase hex digits");

export const count = z.int().min(0);

// Every type is listed because some clients turn a value with an empty schema into a string.
const JSON_TYPES = { type: ["string", "number", "boolean", "object", "array", "null"], items: {} };

export const anyJson = z.unknown().meta(JSON_TYPES) as z.ZodType<JsonValue, JsonValue>;

export const storableJson = anyJson
  .superRefine((value, context) => {
    const message = whyNotStorable(value);
    if (message !== undefined) context.addIssue({ code: "custom", message });
  })
  .meta(JSON_TYPES);

export const jsonObject = z.unknown().meta({ type: "object" }) as z.ZodType<
  Record<string, JsonValue>
>;
