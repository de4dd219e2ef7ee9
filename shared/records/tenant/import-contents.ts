import * as z from "zod";
import { accept, type Decision, refuse } from "../../domain/decision.js";
import { digestOfBytes } from "../../domain/digest.js";
import { type Failure, failureSchema, invalidArgument } from "../../domain/failure.js";
import { rowOutcomeShape } from "../../domain/group/shapes.js";
import { cancelJob } from "../../domain/job/cancel.js";
import { jobShape, membershipShape } from "../../domain/job/shapes.js";
import { Change } from "../core/change.js";
import { ownerPrefix } from "../core/content.js";
import { keyIn, type RecordKey, sortable } from "../core/record.js";
import type { TenantRequest } from "../core/request.js";
import { jobKey, memberId } from "../job/layout.js";
import { saveJob } from "../job/save.js";
import { checkpointShape, logEntryShape } from "../workspace/shapes.js";
import { type BlobEntry, checked, type HeadEntry, type RecordEntry } from "./entries.js";
import { DERIVED_KEY } from "./export-unit.js";
import { placeOf } from "./units.js";

/** A record that is written unless its key is taken, which makes a second import harmless. */
export interface Addition {
  readonly key: RecordKey<unknown>;
  readonly sizeBytes: number;
  write(change: Change): void;
}

const SHAPE_OF_KEY: Partial<Record<HeadEntry["type"], Record<string, z.ZodType>>> = {
  workspace: {
    log: logEntryShape,
    checkpoint: checkpointShape,
    touch: z.union([z.int(), z.array(z.int())]),
    failed: failureSchema,
  },
  context: { part: z.looseObject({ digest: z.string(), index: z.int() }) },
};

export function additionOf(
  tenant: string,
  unit: HeadEntry,
  entry: RecordEntry,
): Decision<Addition> {
  const { record, counters } = entry;
  const { ranges, name } = placeOf(tenant, unit);
  const [kind = ""] = entry.key.split("/");
  const range = ranges[entry.shard];
  const shapes = SHAPE_OF_KEY[unit.type];
  if (
    range === undefined ||
    DERIVED_KEY.test(entry.key) ||
    (shapes && !Object.hasOwn(shapes, kind))
  )
    return refuse(invalidArgument(`It has no place for the record "${entry.key}".`));
  const sizeBytes = JSON.stringify(record).length;
  if (kind === "job") return memberAddition(tenant, name, entry, sizeBytes);
  const value = checked(
    shapes?.[kind] ?? (kind === "kept" ? rowOutcomeShape : z.unknown()),
    record.value,
  );
  if (!value.ok) return value;
  const { revision } = (record.value ?? {}) as { revision?: number };
  if (unit.type === "workspace" && revision !== undefined) {
    if (entry.key !== `${kind}/${sortable(revision)}` || revision > unit.head.value.revision)
      return refuse(invalidArgument(`The record "${entry.key}" is of another revision.`));
  }
  const key = keyIn(range, entry.key);
  const write = (change: Change): void =>
    counters ? change.add(key, counters) : change.save(key, record.value);
  return accept({
    key,
    sizeBytes,
    write: (change) => change.backdated(record, () => write(change)),
  });
}

const memberShape = jobShape.extend({ membership: membershipShape });

/** A group arrives stopped, since its source may still run it, so a pending member is cancelled. */
function memberAddition(
  tenant: string,
  groupId: string,
  { record }: RecordEntry,
  sizeBytes: number,
): Decision<Addition> {
  const member = checked(memberShape, record.value);
  if (!member.ok) return member;
  const { id, membership, progress, revision } = member.value;
  if (membership.groupId !== groupId || id !== memberId(groupId, membership.number))
    return refuse(invalidArgument("It holds a job of another group."));
  if (membership.number > MAX_MEMBER_NUMBER) return refuse(invalidArgument("It is too wide."));
  const exported = member.value;
  const job =
    progress.phase === "pending_model_call" ? cancelJob(exported, revision) : accept(exported);
  if (!job.ok) return job;
  const write = (change: Change): void =>
    change.backdated(record, () => saveJob(change, job.value));
  return accept({ key: jobKey(tenant, id), sizeBytes, write });
}

const MAX_MEMBER_NUMBER = 999_999_999;

export function endsBlob({ size, offset, base64 }: BlobEntry): boolean {
  return offset + Buffer.byteLength(base64, "base64") >= size;
}

/** A piece waits among its owner's blobs, so it goes with them if the import is never finished. */
export async function putBlobs(
  change: Change,
  owner: string,
  entries: readonly BlobEntry[],
): Promise<Failure | undefined> {
  const { request } = change;
  for (const entry of entries) {
    const { digest, size, offset, base64 } = entry;
    const piece = Buffer.from(base64, "base64");
    const prefix = piecesPrefix(request.tenant, owner) + `${digest.slice("sha256:".length)}/`;
    if (!endsBlob(entry)) {
      // Its digest is in its key, because a key always gets the same bytes.
      change.putBlob(`${prefix}${offset}/${digestOfBytes(piece).slice(7)}`, piece);
      continue;
    }
    const bytes = offset === 0 ? piece : await joined(request, prefix, size, offset, piece);
    if (digestOfBytes(bytes) !== digest)
      return invalidArgument(`The blob ${digest} does not match its digest.`);
    change.putContent(owner, bytes);
  }
  return undefined;
}

export async function removePieces(request: TenantRequest, owner: string): Promise<void> {
  const change = new Change(request);
  for (let done = false; !done;) {
    const removal = await request.blobs.remove(piecesPrefix(request.tenant, owner), "current");
    change.countBytes(-removal.bytes);
    done = removal.done;
  }
  await change.commit();
}

function piecesPrefix(tenant: string, owner: string): string {
  return `${ownerPrefix(tenant, owner)}piece/`;
}

const MAX_PIECES = 1000;
const PIECES_AT_ONCE = 8;

async function joined(
  { blobs }: TenantRequest,
  prefix: string,
  size: number,
  lastOffset: number,
  last: Buffer,
): Promise<Buffer> {
  const bytes = Buffer.alloc(size);
  const keys = await blobs.list(prefix, MAX_PIECES);
  while (keys.length > 0) {
    await Promise.all(
      keys.splice(0, PIECES_AT_ONCE).map(async (key) => {
        const offset = Number.parseInt(key.slice(prefix.length));
        if (offset < size) Buffer.from((await blobs.get(key)) ?? []).copy(bytes, offset);
      }),
    );
  }
  if (lastOffset < size) last.copy(bytes, lastOffset);
  return bytes;
}
