import { keyOf, type Write } from "../../shared/storage/store.js";

const MAX_SORT_KEY_BYTES = 1024;

/** DynamoDB refuses such a key in a read too, where the embedded store would only find nothing. */
function assertReadable(sortKey = ""): void {
  if (Buffer.byteLength(sortKey) > MAX_SORT_KEY_BYTES || !sortKey.isWellFormed())
    throw new RangeError("DynamoDB would refuse this sort key.");
}

/** Ports that say whether they were written to, and can go back, so that every case starts alike. */
export function undoablePorts({ store, blobs }) {
  const items = new Map<string, Write>();
  const removedBlobs = new Map<string, Uint8Array>();
  const newBlobs = new Set<string>();
  let writes = 0;
  return {
    store: {
      get: async (keys) => (keys.forEach(({ sk }) => assertReadable(sk)), store.get(keys)),
      query: async (range) => (
        [range.prefix, range.after].forEach(assertReadable),
        store.query(range)
      ),
      async commit(commit: Write[]) {
        const keys = commit.map(keyOf);
        for (const [index, item] of (await store.get(keys)).entries()) {
          const { table, pk, sk } = keys[index];
          const name = JSON.stringify([table, pk, sk]);
          if (!items.has(name))
            items.set(
              name,
              item ? { kind: "put", item } : { kind: "delete", key: { table, pk, sk } },
            );
        }
        writes++;
        return store.commit(commit);
      },
    },
    blobs: {
      get: (key) => blobs.get(key),
      list: (...range) => blobs.list(...range),
      async put(key, bytes) {
        if (!removedBlobs.has(key) && !(await blobs.get(key))) newBlobs.add(key);
        writes++;
        return blobs.put(key, bytes);
      },
      async remove(prefix, depth) {
        for (const key of await blobs.list(prefix, 1000))
          removedBlobs.set(key, await blobs.get(key));
        writes++;
        return blobs.remove(prefix, depth);
      },
    },
    wereWritten: () => writes > 0,
    async undo() {
      for (const [key, bytes] of removedBlobs) await blobs.put(key, bytes);
      for (const undoing = [...items.values()]; undoing.length > 0;)
        await store.commit(undoing.splice(0, 10));
      for (const key of newBlobs) await blobs.remove(key, "current");
      newBlobs.clear();
      items.clear();
      removedBlobs.clear();
      writes = 0;
    },
  };
}
