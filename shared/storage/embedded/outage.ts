import { StorageError } from "../store.js";

export async function reportingOutages<T>(action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (cause) {
    throw new StorageError("The embedded store failed.", { cause });
  }
}
