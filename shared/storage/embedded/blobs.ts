import type { Database } from "lmdb";
import type { Blobs, Removal } from "../blobs.js";
import { keyRange } from "./key-range.js";
import { causeOfFailure, reportingOutages } from "./outage.js";

const BLOBS_PER_REMOVAL = 1000;

interface Waiting {
  readonly key: string;
  readonly bytes: Uint8Array;
}

/** A blob waits in memory for the next transaction, so a request pays for one disk sync. */
export class EmbeddedBlobs implements Blobs {
  readonly sharesFile = true;
  private readonly waiting = new Map<string, Waiting>();
  /** The waiting blobs that no transaction is writing. */
  private readonly unwritten = new Map<string, Waiting>();
  private readonly running = new Set<Promise<unknown>>();

  constructor(private readonly db: Database<Uint8Array, Buffer>) {}

  put(key: string, bytes: Uint8Array): Promise<void> {
    const blob = { key, bytes };
    this.waiting.set(key, blob);
    this.unwritten.set(key, blob);
    return Promise.resolve();
  }

  get(key: string): Promise<Uint8Array | undefined> {
    return reportingOutages(() => {
      this.db.resetReadTxn();
      return this.waiting.get(key)?.bytes ?? this.db.getBinary(Buffer.from(key));
    });
  }

  list(prefix: string, limit: number, after?: string): Promise<string[]> {
    return reportingOutages(() => {
      this.db.resetReadTxn();
      const { start, end } = keyRange(Buffer.from(prefix));
      const from = after === undefined ? { start } : { start: Buffer.from(`${after}\0`) };
      return Array.from(this.db.getKeys({ ...from, end, limit }), (key) => key.toString());
    });
  }

  remove(prefix: string): Promise<Removal> {
    return reportingOutages(() =>
      this.transaction(() => {
        const range = { ...keyRange(Buffer.from(prefix)), limit: BLOBS_PER_REMOVAL };
        const keys = [...this.db.getKeys(range)];
        let bytes = 0;
        for (const key of keys) {
          bytes += this.db.getBinaryFast(key)?.length ?? 0;
          this.db.removeSync(key);
        }
        return { bytes, done: keys.length < BLOBS_PER_REMOVAL };
      }),
    );
  }

  /**
   * Runs an action in a durable transaction that writes every waiting blob. Other actions share it,
   * so only a failure of LMDB itself undoes a write: an action may throw only before its first.
   */
  async transaction<T>(action: () => T): Promise<T> {
    const written: Waiting[] = [];
    const running = this.db.transaction(() => {
      for (const blob of this.unwritten.values()) {
        written.push(blob);
        this.db.putSync(Buffer.from(blob.key), blob.bytes);
        this.unwritten.delete(blob.key);
      }
      return action();
    });
    this.running.add(running);
    try {
      const result = await running;
      this.forget(written);
      return result;
    } catch (error) {
      // The commits that are queued may count on these blobs. Kept for longer, they would be too
      // much for a full disk in every later transaction.
      for (const blob of written) {
        if (this.waiting.get(blob.key) === blob) this.unwritten.set(blob.key, blob);
      }
      void Promise.allSettled(this.running).then(() => this.forget(written));
      throw await causeOfFailure(error);
    } finally {
      this.running.delete(running);
    }
  }

  /** A blob that has been put again meanwhile still waits. */
  private forget(blobs: readonly Waiting[]): void {
    for (const blob of blobs) {
      if (this.waiting.get(blob.key) !== blob) continue;
      this.waiting.delete(blob.key);
      this.unwritten.delete(blob.key);
    }
  }
}
