import { accept, refuse, type Decision } from "../../domain/decision.js";
import { canonicalJson } from "../../domain/digest.js";
import { invalidArgument } from "../../domain/failure.js";
import type { Job } from "../../domain/job/job.js";
import type { Change } from "../core/change.js";
import { contextContents } from "../context/layout.js";
import { dueWorkKey, owe } from "../core/due-work.js";
import { jobTombstoneKey } from "../job/layout.js";
import { readRange } from "../core/ranges.js";
import { keyIn, readRecord, type RecordKey, type Stored } from "../core/record.js";
import type { TenantRequest } from "../core/request.js";
import { transact } from "../core/transact.js";
import {
  lastDeletedGeneration,
  workspaceTombstones,
  type WorkspaceTombstone,
} from "../workspace/layout.js";
import type { BlobEntry, HeadEntry, RecordEntry } from "./entries.js";
import { additionOf, endsBlob, putBlobs, removePieces, type Addition } from "./import-contents.js";
import { writeHead } from "./import-head.js";
import { arrivalKey, placeOf, type Arrival } from "./units.js";

export const OUTCOMES = ["imported", "unfinished", "present", "deleted", "busy"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** As much of one unit as a request holds. */
export interface Delivery {
  readonly unit: HeadEntry;
  readonly records: RecordEntry[];
  readonly blobs: BlobEntry[];
  readonly isFirst: boolean;
  readonly isLast: boolean;
}

/** A unit that is still unfinished this long after its start arrived is given up. */
export const ABANDON_AFTER_MS = 24 * 60 * 60 * 1000;

/** A member takes two writes and counts in the totals of its day, which leaves room for tallies. */
const RECORDS_PER_COMMIT = 16;
const RECORD_BYTES_PER_COMMIT = 1024 * 1024;

/** Contents go first and the head last, so a unit is visible whole or not at all. */
export async function importUnit(
  request: TenantRequest,
  { unit, records, blobs, isFirst, isLast }: Delivery,
): Promise<Decision<Outcome>> {
  const { owner } = placeOf(request.tenant, unit);
  const additions = new Map<string, Addition>();
  for (const record of records) {
    const addition = additionOf(request.tenant, unit, record);
    if (!addition.ok) return addition;
    additions.set(JSON.stringify(addition.value.key), addition.value);
  }
  const isAtOnce = unit.type === "job" && isFirst && isLast && blobs.length === 0;
  const steps: Step[] = [];
  if (!isAtOnce) {
    if (isFirst)
      steps.push({ mayBegin: true, write: (found, change) => begin(unit, found, change) });
    for (const group of inCommits([...additions.values()])) {
      steps.push({
        reads: group.map(({ key }) => key),
        write({ others }, change) {
          for (const [index, addition] of group.entries())
            if (!others[index]) addition.write(change);
          return accept("unfinished");
        },
      });
    }
    // The last piece of a blob reads the others from storage, so they are committed before it.
    for (const group of [blobs.filter((blob) => !endsBlob(blob)), blobs.filter(endsBlob)]) {
      if (group.length === 0) continue;
      steps.push({
        async write(_, change) {
          const refusal = await putBlobs(change, owner, group);
          return refusal ? refuse(refusal) : accept("unfinished");
        },
      });
    }
  }
  if (isLast)
    steps.push({ mayBegin: isAtOnce, write: (found, change) => end(unit, found, change) });

  let outcome: Decision<Outcome> = accept("unfinished");
  for (const step of steps) {
    outcome = await take(request, unit, step);
    if (!outcome.ok || outcome.value !== "unfinished") break;
  }
  if (!isAtOnce && outcome.ok && outcome.value === "imported") await removePieces(request, owner);
  return outcome;
}

interface Found {
  readonly head: Stored<unknown> | undefined;
  readonly arrival: Stored<Arrival> | undefined;
  /** A tombstone or, for a context, the purge that its deletion still owes. */
  readonly grave: Stored<unknown> | undefined;
  readonly others: readonly (Stored<unknown> | undefined)[];
}

interface Step {
  readonly mayBegin?: boolean;
  readonly reads?: readonly RecordKey<unknown>[];
  write(found: Found, change: Change): Promise<Decision<Outcome>> | Decision<Outcome>;
}

/** Every commit depends on the unit's place still being free, and still being this import's. */
function take(request: TenantRequest, unit: HeadEntry, step: Step): Promise<Decision<Outcome>> {
  const { tenant } = request;
  const { headKey, owner } = placeOf(tenant, unit);
  const keys = [headKey, arrivalKey(tenant, owner), graveKey(tenant, unit)] as const;

  async function attempt(
    found: Found,
    change: Change,
    tags: readonly string[],
  ): Promise<Decision<Outcome>> {
    const { head, arrival, grave } = found;
    if (head && tags.includes(head.tag)) return accept("imported");
    if (head && !supersedes(unit, head)) return accept("present");
    if (grave && isDeleted(unit, grave))
      return accept(unit.type === "context" ? "busy" : "deleted");
    if (arrival?.value.abandoned) return accept("busy");
    if (arrival && canonicalJson(arrival.value.unit.head) !== canonicalJson(unit.head)) {
      // Another export of this unit was left half imported, and the two must not be mixed.
      change.save(arrival.key, { ...arrival.value, abandoned: true }, arrival);
      owe(change, { kind: "abandon-import", owner });
      return accept("busy");
    }
    const outcome =
      arrival || step.mayBegin
        ? await step.write(found, change)
        : refuse(invalidArgument("Its start has not arrived. Import the file again."));
    if (!outcome.ok) {
      // A refusal commits nothing, so no condition would show that another import has moved on.
      const now = {
        arrival: await readRecord(request, keys[1]),
        head: await readRecord(request, headKey),
      };
      if (now.arrival?.tag === arrival?.tag && now.head?.tag === head?.tag) return outcome;
      change.discard();
      return attempt({ ...found, ...now }, change, tags);
    }
    for (const [index, stored] of [head, arrival, grave].entries()) {
      const key = keys[index] as RecordKey<unknown>;
      if (!change.touches(key)) change.check(key, stored);
    }
    return outcome;
  }

  return transact(request, {
    reads: [...keys, ...(step.reads ?? [])],
    decide: ([head, arrival, grave, ...others], change, { tags }) =>
      attempt({ head, arrival, grave, others }, change, tags),
    needsRoom: true,
  });
}

function graveKey(tenant: string, { type, head }: HeadEntry): RecordKey<unknown> {
  if (type === "workspace") return keyIn(workspaceTombstones(tenant), head.value.name);
  if (type === "context") return dueWorkKey(tenant, { kind: "purge-context", id: head.value.id });
  return jobTombstoneKey(tenant, head.value.id);
}

function isDeleted({ type, head }: HeadEntry, grave: Stored<unknown>): boolean {
  if (type !== "workspace") return true;
  return lastDeletedGeneration(grave.value as WorkspaceTombstone) >= head.value.lifetime;
}

/** A job that is still held has not moved here, so a later export knows better what became of it. */
function supersedes(unit: HeadEntry, { value }: Stored<unknown>): boolean {
  if (unit.type !== "job") return false;
  const { progress, revision } = value as Job;
  return "held" in progress && unit.head.value.revision > revision;
}

async function begin(
  unit: HeadEntry,
  { arrival, grave }: Found,
  change: Change,
): Promise<Decision<Outcome>> {
  const { request } = change;
  const { tenant } = request;
  const { owner } = placeOf(tenant, unit);
  const work = { kind: "abandon-import", owner } as const;
  if (arrival === undefined && unit.type === "context") {
    const [taken] = await readRange(request, contextContents(tenant, owner), { limit: 1 });
    if (taken) return refuse(invalidArgument("Its id belongs to a context of another name."));
  }
  change.save(
    arrivalKey(tenant, owner),
    { unit: { type: unit.type, head: unit.head } as HeadEntry },
    arrival,
  );
  change.mark(dueWorkKey(tenant, work), { work, notBefore: change.now + ABANDON_AFTER_MS });
  if (unit.type === "workspace") {
    // If the name is opened meanwhile, it starts at a generation that shares no record with these.
    const { name, generation } = unit.head.value;
    const before = grave as Stored<WorkspaceTombstone> | undefined;
    const reserved = {
      generation: Math.max(generation, before?.value.generation ?? 0),
      deleted: lastDeletedGeneration(before?.value),
    };
    change.save(keyIn(workspaceTombstones(tenant), name), reserved, before);
  }
  return accept("unfinished");
}

async function end(
  unit: HeadEntry,
  { head, arrival }: Found,
  change: Change,
): Promise<Decision<Outcome>> {
  const { tenant } = change.request;
  const { owner } = placeOf(tenant, unit);
  const refusal = await writeHead(change, unit, head);
  if (refusal) return refuse(refusal);
  if (arrival) {
    change.remove(arrival.key, arrival);
    change.unmark(dueWorkKey(tenant, { kind: "abandon-import", owner }));
  }
  return accept("imported");
}

function* inCommits(additions: readonly Addition[]): Generator<Addition[]> {
  let group: Addition[] = [];
  let bytes = 0;
  for (const addition of additions) {
    if (group.length === RECORDS_PER_COMMIT || bytes > RECORD_BYTES_PER_COMMIT) {
      yield group;
      [group, bytes] = [[], 0];
    }
    group.push(addition);
    bytes += addition.sizeBytes;
  }
  if (group.length > 0) yield group;
}
