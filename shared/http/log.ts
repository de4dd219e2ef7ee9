export type LogLevel = "INFO" | "WARN" | "ERROR";

/** An entry holds ids, codes and counts: never a token, a name, a value, a prompt or an output. */
export type Log = (level: LogLevel, message: string, fields: Record<string, unknown>) => void;

export function jsonLines(stream: { write(line: string): unknown }): Log {
  return (level, message, fields) => {
    const timestamp = new Date().toISOString();
    stream.write(`${JSON.stringify({ level, message, timestamp, ...fields })}\n`);
  };
}

const MAX_CAUSES = 4;

// Most messages can quote their input. These name only a resource, which the operator needs.
const NAMES_A_RESOURCE = /^(AccessDenied|ResourceNotFound|NoSuchBucket|IssuerUnavailable)/;

/** What may be logged of an exception. */
export function describeError(error: unknown, depth = 0): Record<string, unknown> {
  if (!(error instanceof Error)) return { name: typeof error };
  const { name, message, stack = "", cause } = error;
  const afterMessage = stack.includes(message) ? stack.indexOf(message) + message.length : Infinity;
  return {
    name,
    code: "code" in error ? error.code : undefined,
    message: NAMES_A_RESOURCE.test(name) || "syscall" in error ? message : undefined,
    stack: stack.slice(afterMessage).match(/(?<=^ {4}at ).+/gm) ?? undefined,
    cause: cause === undefined || depth >= MAX_CAUSES ? undefined : describeError(cause, depth + 1),
  };
}
