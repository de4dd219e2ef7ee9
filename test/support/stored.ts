import { keyOf } from "../../shared/storage/store.js";

/** Remembers every key that is written, in order to say later what is still stored under them. */
export function recordingPorts() {
  const keys = new Map();
  const blobKeys = new Set<string>();
  let ports;
  return {
    wrap(inner) {
      ports = inner;
      const { store, blobs } = inner;
      return {
        store: {
          get: (wanted) => store.get(wanted),
          query: (range) => store.query(range),
          commit(writes) {
            for (const { table, pk, sk } of writes.map(keyOf))
              keys.set(JSON.stringify([table, pk, sk]), { table, pk, sk });
            return store.commit(writes);
          },
        },
        blobs: {
          get: (key) => blobs.get(key),
          list: (...range) => blobs.list(...range),
          remove: (prefix, depth) => blobs.remove(prefix, depth),
          put: (key, bytes) => (blobKeys.add(key), blobs.put(key, bytes)),
        },
      };
    },
    /** All of it as one text: items with their keys, and blobs. */
    async stillStored() {
      const lines = (await ports.store.get([...keys.values()]))
        .filter(Boolean)
        .map((item) => JSON.stringify(item));
      for (const key of blobKeys) {
        const bytes = await ports.blobs.get(key);
        if (bytes) lines.push(`${key} ${Buffer.from(bytes).toString()}`);
      }
      return lines.join("\n");
    },
  };
}
