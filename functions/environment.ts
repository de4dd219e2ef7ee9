import type * as z from "zod";

/** What the stack sets on every function. The two settings are JSON. */
export type VariableName =
  | "AAR_STAGE"
  | "AAR_STATE_TABLE"
  | "AAR_IDEMPOTENCY_TABLE"
  | "AAR_BUCKET"
  | "AAR_BATCH_MACHINE"
  | "AAR_RUNTIME_SETTINGS"
  | "AAR_HTTP_SETTINGS";

/** None has a default: a function that has lost its limits or its issuer must not start. */
export function variable(name: VariableName): string {
  const value = process.env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set.`);
  return value;
}

export function jsonVariable<Schema extends z.ZodType>(
  name: VariableName,
  schema: Schema,
): z.output<Schema> {
  return schema.parse(JSON.parse(variable(name)));
}
