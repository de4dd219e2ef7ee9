import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openEmbeddedStorage } from "../../shared/storage/embedded/open.js";

/** Empty storage. `serve` holds what `aar` needs in order to use the same storage. */
export async function openTestStorage() {
  const folder = await mkdtemp(join(tmpdir(), "aar-test-"));
  const { store, blobs, close } = openEmbeddedStorage(folder);
  return {
    store,
    blobs,
    serve: { args: ["--data", folder], env: {} },
    async close() {
      await close();
      await rm(folder, { recursive: true });
    },
  };
}
