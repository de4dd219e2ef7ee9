import * as z from "zod";

const CATEGORY_OF_CODE = {
  INVALID_ARGUMENT: "validation",
  REFERENCE_NOT_FOUND: "validation",
  AUTHORITY_DENIED: "authority",
  RLM_JOB_NOT_FOUND: "authority",
  PUBLIC_QUOTA_EXCEEDED: "budget",
  DEADLINE_EXCEEDED: "deadline",
  OPERATION_CONFLICT: "conflict",
  RLM_BINDING_CONFLICT: "conflict",
  RLM_INVALID_TRANSITION: "conflict",
  CONTEXT_CONFLICT: "conflict",
  CONTEXT_IN_USE: "conflict",
  TENANT_BEING_ERASED: "conflict",
  STALE_RUNTIME_STATE: "stale",
  STORAGE_UNAVAILABLE: "transport",
  CONTENT_DAMAGED: "internal",
  INTERNAL_ERROR: "internal",
} as const;

export type FailureCode = keyof typeof CATEGORY_OF_CODE;

const RETRYABLE: ReadonlySet<FailureCode> = new Set(["STORAGE_UNAVAILABLE", "DEADLINE_EXCEEDED"]);
const MAX_MESSAGE_CHARACTERS = 512;

export const certaintySchema = z.enum(["certain", "indeterminate"]);
export const operationRefSchema = z.object({ type: z.literal("operation"), value: z.string() });

export const failureSchema = z.object({
  schema_version: z.literal("aar.envelope.v1"),
  category: z.enum([
    "validation",
    "authority",
    "budget",
    "deadline",
    "conflict",
    "stale",
    "cancelled",
    "transport",
    "worker",
    "internal",
  ]),
  code: z.string(),
  message: z.string(),
  retryable: z.boolean(),
  certainty: certaintySchema,
  operation: operationRefSchema.nullable(),
  details: z.array(z.object({ name: z.string(), value: z.string() })),
});

export type Failure = z.output<typeof failureSchema>;

export function failure(
  code: FailureCode,
  message: string,
  details: Record<string, string | number> = {},
): Failure {
  return {
    schema_version: "aar.envelope.v1",
    category: CATEGORY_OF_CODE[code],
    code,
    message: message.slice(0, MAX_MESSAGE_CHARACTERS).toWellFormed(),
    retryable: RETRYABLE.has(code),
    certainty: "certain",
    operation: null,
    details: Object.entries(details).map(([name, value]) => ({ name, value: String(value) })),
  };
}

export function invalidArgument(message: string): Failure {
  return failure("INVALID_ARGUMENT", message);
}

export function overLimit(limit: string, allowed: number, message: string): Failure {
  return failure("PUBLIC_QUOTA_EXCEEDED", `${message} The limit ${limit} is ${allowed}.`, {
    limit,
    allowed,
  });
}

/** Marks a failure after which a write may have applied. */
export function indeterminate(certain: Failure): Failure {
  return { ...certain, certainty: "indeterminate" };
}
