import { walkRange } from "../core/ranges.js";
import { keyIn, type RecordKey, sortable } from "../core/record.js";
import type { TenantRequest } from "../core/request.js";
import { type Lifetime, type LogEntry, logOf, type Touches, touchesOf } from "./layout.js";
import { latestCheckpoint, REVISIONS_PER_CHECKPOINT } from "./log.js";

/** A record is named for its last revision, so it stays until retention has taken them all. */
export function touchRecords(
  tenant: string,
  life: Lifetime,
  entries: readonly LogEntry[],
): [RecordKey<Touches>, Touches][] {
  const byKey = new Map<string, [number, ...number[]]>();
  for (const { keys, revision } of entries.toReversed()) {
    for (const { key } of keys) {
      if (byKey.has(key)) byKey.get(key)?.push(revision);
      else byKey.set(key, [revision]);
    }
  }
  return Array.from(byKey, ([key, revisions]) => [
    keyIn(touchesOf(tenant, life, key), sortable(revisions[0])),
    revisions,
  ]);
}

/** Up to `limit` revisions in (after, through] that changed a key, newest first. */
export async function revisionsOfKey(
  request: TenantRequest,
  life: Lifetime,
  key: string,
  { after, through, limit }: { after: number; through: number; limit: number },
): Promise<number[]> {
  const { tenant } = request;
  const checkpoint = await latestCheckpoint(request, life, Number.MAX_SAFE_INTEGER - 1);
  const indexed = Math.max(after, Math.min(through, checkpoint?.revision ?? 0));
  const revisions: number[] = [];
  const tail = { after: sortable(through + 1), descending: true, limit: through - indexed };
  for await (const { value: entry } of walkRange(request, logOf(tenant, life), tail)) {
    if (entry.keys.some((touched) => touched.key === key)) revisions.push(entry.revision);
    if (revisions.length === limit) return revisions;
  }
  if (indexed === after) return revisions;
  // A record that is named for a later revision may hold these too. Two records can overlap.
  const reach = Math.min((checkpoint?.revision ?? 0) - indexed, REVISIONS_PER_CHECKPOINT);
  const older = { after: sortable(indexed + reach + 1), descending: true, limit: limit + reach };
  let newest = indexed;
  for await (const { value } of walkRange(request, touchesOf(tenant, life, key), older)) {
    for (const revision of [value].flat()) {
      if (revision > newest) continue;
      if (revision <= after || revisions.push(revision) === limit) return revisions;
      newest = revision - 1;
    }
  }
  return revisions;
}
