import { keyOf, MAX_WRITES_PER_COMMIT, type Item, type Write } from "../store.js";

const MAX_ITEM_BYTES = 400 * 1024;
const MAX_COMMIT_BYTES = 4 * 1024 * 1024;
const MAX_SORT_KEY_BYTES = 1024;
export const MAX_PAGE_BYTES = 1024 * 1024;

export function itemBytes(item: Item): number {
  return Buffer.byteLength(item.body) + Buffer.byteLength(item.sk) + item.pk.length + 64;
}

/** What DynamoDB would refuse is a bug here too, so that a local success means something. */
export function assertDynamoDbAccepts(writes: readonly Write[]): void {
  if (writes.length === 0 || writes.length > MAX_WRITES_PER_COMMIT) {
    throw new RangeError(`A commit cannot have ${writes.length} writes.`);
  }
  const seen = new Set<string>();
  let commitBytes = 0;
  for (const write of writes) {
    const { table, pk, sk } = keyOf(write);
    const bytes = "item" in write ? itemBytes(write.item) : 0;
    if (sk === "" || Buffer.byteLength(sk) > MAX_SORT_KEY_BYTES) {
      throw new RangeError("A sort key is empty or too long.");
    }
    if (bytes > MAX_ITEM_BYTES) throw new RangeError(`An item of ${bytes} bytes is too large.`);
    seen.add(`${table}\0${pk}\0${sk}`);
    commitBytes += bytes;
  }
  if (seen.size < writes.length) throw new RangeError("A commit names one item twice.");
  if (commitBytes > MAX_COMMIT_BYTES) throw new RangeError("A commit is too large.");
}
