import type { Database } from "lmdb";
import type { Blobs, Removal } from "../blobs.js";
import { keyRange } from "./key-range.js";
import { reportingOutages } from "./outage.js";

const BLOBS_PER_REMOVAL = 1000;

/** A blob waits in memory for the next transaction, so a request pays for one disk sync. */
export class EmbeddedBlobs implements Blobs {
  private readonly waiting = new Map<string, Uint8Array>();
  /** The waiting blobs that no transaction is writing. */
  private readonly unwritten = new Map<string, Uint8Array>();

  constructor(private readonly db: Database<Uint8Array, Buffer>) {}

  put(key: string, bytes: Uint8Array): Promise<void> {
    this.waiting.set(key, bytes);
    this.unwritten.set(key, bytes);
    return Promise.resolve();
  }

  get(key: string): Promise<Uint8Array | undefined> {
    return reportingOutages(() => {
      this.db.resetReadTxn();
      return this.waiting.get(key) ?? this.db.getBinary(Buffer.from(key));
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

  /** Runs an action in a durable transaction that also writes every waiting blob. */
  async transaction<T>(action: () => T): Promise<T> {
    const written: string[] = [];
    try {
      const result = await this.db.transaction(() => {
        for (const [key, bytes] of this.unwritten) {
          this.db.putSync(Buffer.from(key), bytes);
          this.unwritten.delete(key);
          written.push(key);
        }
        return action();
      });
      for (const key of written) if (!this.unwritten.has(key)) this.waiting.delete(key);
      return result;
    } catch (error) {
      // After a failed transaction its blobs still wait, for the commits that count on them.
      for (const key of written) {
        const bytes = this.waiting.get(key);
        if (bytes) this.unwritten.set(key, bytes);
      }
      throw error;
    }
  }
}
