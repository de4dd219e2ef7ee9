import { join } from "node:path";
import { open } from "lmdb";
import type { Blobs } from "../blobs.js";
import type { Store } from "../store.js";
import { EmbeddedBlobs } from "./blobs.js";
import { EmbeddedStore } from "./store.js";

export interface EmbeddedStorage {
  readonly store: Store;
  readonly blobs: Blobs;
  close(): Promise<void>;
}

/** Opens or creates the store in a folder. Several processes may have one folder open. */
export function openEmbeddedStorage(folder: string): EmbeddedStorage {
  // With overlapping sync, a commit would be reported before it is on disk.
  const root = open({ path: join(folder, "aar.mdb"), overlappingSync: false });
  const blobs = new EmbeddedBlobs(
    root.openDB({ name: "blobs", encoding: "binary", keyEncoding: "binary" }),
  );
  const items = root.openDB<string, Buffer>({
    name: "items",
    encoding: "string",
    keyEncoding: "binary",
  });
  return { store: new EmbeddedStore(items, blobs), blobs, close: () => root.close() };
}
