import { digestOfBytes } from "../../domain/digest.js";
import type { KeyChange, Revision } from "../../domain/workspace/edits.js";
import {
  receiptContent,
  receiptReference,
  resultOf,
  succeededOperation,
  type Cause,
  type Operation,
  type OperationResult,
} from "../../domain/workspace/operation.js";
import type { Workspace } from "../../domain/workspace/workspace.js";
import type { Change } from "../core/change.js";
import { contentDamaged, contentRef, readContent, readJsonContent } from "../core/content.js";
import { owe } from "../core/due-work.js";
import { readRange } from "../core/ranges.js";
import { keyIn, shardOf, sortable, type Stored } from "../core/record.js";
import type { TenantRequest } from "../core/request.js";
import {
  checkpointsOf,
  headKey,
  logOf,
  REPACK,
  workspaceOwner,
  WORKSPACES_PER_REPACK,
  type Checkpoint,
  type Lifetime,
  type LogEntry,
} from "./layout.js";

export const REVISIONS_PER_CHECKPOINT = 128;
const MAX_INLINE_RECEIPT_BYTES = 4096;

/** Moves the head, and writes the revision's log entry and receipt. The values are the caller's. */
export function writeRevision(
  change: Change,
  head: Stored<Workspace>,
  { workspace, changes }: Revision,
  operationId: string,
  cause: Cause,
  agent: string | undefined,
): Operation {
  const { tenant } = change.request;
  const { name, generation, revision } = workspace;
  const result = resultOf(name, workspace, cause, changes);
  const content = receiptContent(operationId, result);
  const isSmall = Buffer.byteLength(content) <= MAX_INLINE_RECEIPT_BYTES;
  const isDerived = isSmall && change.request.blobs.sharesFile;
  const receipt = isDerived
    ? contentRef(content)
    : change.putPrivateContent(workspaceOwner(workspace), content);
  change.save(headKey(tenant, name), workspace, head);
  change.save(keyIn(logOf(tenant, workspace), sortable(revision)), {
    generation,
    revision,
    operationId,
    cause,
    agent,
    receipt,
    isReceiptDerived: isDerived || undefined,
    keys: changes.map(({ action, key, before }) => ({
      action,
      key,
      existed: before !== undefined,
    })),
    values: isSmall
      ? changes.map(({ before = null, after = null }) => [before, after] as const)
      : undefined,
  });
  if (revision % REVISIONS_PER_CHECKPOINT === 0) owe(change, { kind: "checkpoint", name });
  // About one revision in so many asks for a look at the search pack, so most pay nothing for it.
  if (shardOf(`${revision} ${name}`, WORKSPACES_PER_REPACK) === 0) owe(change, REPACK);
  return succeededOperation(operationId, result, [receiptReference(operationId, receipt)]);
}

export async function readReceipt(
  request: TenantRequest,
  life: Lifetime,
  entry: LogEntry,
): Promise<Buffer> {
  const { digest } = entry.receipt;
  if (!entry.isReceiptDerived) return readContent(request, workspaceOwner(life), digest);
  const result = resultOf(life.name, entry, entry.cause, await changesOf(request, life, entry));
  const content = receiptContent(entry.operationId, result);
  if (digestOfBytes(content) !== digest) throw contentDamaged();
  return Buffer.from(content);
}

export async function changesOf(
  request: TenantRequest,
  life: Lifetime,
  entry: LogEntry,
): Promise<KeyChange[]> {
  let { values } = entry;
  if (values === undefined) {
    const { result } = await readJsonContent<{ result: OperationResult }>(
      request,
      workspaceOwner(life),
      entry.receipt.digest,
    );
    values = (result.changes ?? [result]).map(({ previous = null, value = null }) => [
      previous,
      value,
    ]);
  }
  return entry.keys.map(({ action, key, existed }, index) => ({
    action,
    key,
    before: existed ? values[index]?.[0] : undefined,
    after: action === "delete" ? undefined : values[index]?.[1],
  }));
}

/** The entries after one revision, up to and including another, oldest first. */
export async function readLog(
  request: TenantRequest,
  life: Lifetime,
  after: number,
  through: number,
): Promise<LogEntry[]> {
  const travel = { after: sortable(after), limit: through - after };
  const entries = (await readRange(request, logOf(request.tenant, life), travel)).map(
    ({ value }) => value,
  );
  if (entries.length < travel.limit || (entries.at(-1)?.revision ?? through) !== through)
    throw contentDamaged();
  return entries;
}

export async function latestCheckpoint(
  request: TenantRequest,
  life: Lifetime,
  atMost: number,
): Promise<Checkpoint | undefined> {
  const travel = { after: sortable(atMost + 1), descending: true, limit: 1 };
  const [checkpoint] = await readRange(request, checkpointsOf(request.tenant, life), travel);
  return checkpoint?.value;
}
