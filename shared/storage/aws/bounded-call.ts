import { StorageError } from "../store.js";

export interface CallOptions {
  readonly abortSignal: AbortSignal;
}

/** Runs the requests of one port call under one deadline, and reports any fault as an outage. */
export async function boundedCall<T>(
  what: string,
  timeoutMs: number,
  requests: (options: CallOptions) => Promise<T>,
): Promise<T> {
  try {
    return await requests({ abortSignal: AbortSignal.timeout(timeoutMs) });
  } catch (cause) {
    throw new StorageError(`${what} failed.`, { cause });
  }
}
