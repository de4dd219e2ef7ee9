import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Blobs } from "../../shared/storage/blobs.js";
import { openEmbeddedStorage } from "../../shared/storage/embedded/open.js";
import type { Store } from "../../shared/storage/store.js";

export interface TestStorage {
  readonly store: Store;
  readonly blobs: Blobs;
  /** What `aar` needs in order to use the same storage. */
  readonly serve: { readonly args: string[]; readonly env: Record<string, string> };
  close(): Promise<void>;
}

/** Empty storage: fresh tables and a bucket under `npm run test:aws`, or else a fresh folder. */
export async function openTestStorage(): Promise<TestStorage> {
  const moto = process.env.AAR_TEST_MOTO;
  if (moto) return (await import("../aws/moto-storage.js")).openMotoStorage(moto);
  const folder = await mkdtemp(join(tmpdir(), "aar-test-"));
  const embedded = openEmbeddedStorage(folder);
  return {
    store: embedded.store,
    blobs: embedded.blobs,
    serve: { args: ["--data", folder], env: {} },
    async close() {
      await embedded.close();
      await rm(folder, { recursive: true });
    },
  };
}
