import type { Job } from "../../domain/job/job.js";
import { readRecords, type RecordKey, type Stored } from "../record.js";
import type { TenantRequest } from "../request.js";
import { batchKey, jobKey, jobOwner, jobTombstoneKey } from "./layout.js";

/** A member stays in the store for a while after its group is deleted, so the tombstone decides. */
export function jobReads(tenant: string, id: string): RecordKey<unknown>[] {
  const owner = jobOwner(id);
  return owner === id ? [jobKey(tenant, id)] : [jobKey(tenant, id), jobTombstoneKey(tenant, owner)];
}

/** Takes what `jobReads` found. */
export function visibleJob([job, tombstone]: readonly (Stored<unknown> | undefined)[]):
  Stored<Job> | undefined {
  return tombstone ? undefined : (job as Stored<Job> | undefined);
}

export async function readJob(
  request: TenantRequest,
  id: string,
): Promise<Stored<Job> | undefined> {
  return visibleJob(await readRecords(request, jobReads(request.tenant, id)));
}

/** Whether there is such a job, wide job or batch. */
export async function exists(request: TenantRequest, id: string): Promise<boolean> {
  if (!id.startsWith("batch-")) return (await readJob(request, id)) !== undefined;
  return (await readRecords(request, [batchKey(request.tenant, id)]))[0] !== undefined;
}
