import { Change } from "../records/change.js";
import { arrivalKey, placeOf } from "../records/data/units.js";
import type { WorkOf } from "../records/due-work.js";
import { readRecord } from "../records/record.js";
import type { TenantRequest } from "../records/request.js";
import type { Progress } from "./progress.js";
import { purgeOwner } from "./purge.js";

/** Removes the part of a unit that an import brought and never finished. */
export async function abandonImport(
  request: TenantRequest,
  { owner }: WorkOf<"abandon-import">,
): Promise<Progress> {
  const arrival = await readRecord(request, arrivalKey(request.tenant, owner));
  if (arrival === undefined) return "done";
  const change = new Change(request);
  if (!arrival.value.abandoned) {
    change.save(arrival.key, { ...arrival.value, abandoned: true }, arrival);
    await change.commit();
    return "more";
  }
  const { unit } = arrival.value;
  const { ranges, headKey } = placeOf(request.tenant, unit);
  // A later export of a held job shares its owner, and so its blobs, with the job that is here.
  if (unit.type !== "job" || !(await readRecord(request, headKey))) {
    const progress = await purgeOwner(request, arrival.updatedAt, owner, ranges);
    if (progress !== "done") return progress;
  }
  change.remove(arrival.key, arrival);
  return (await change.commit()) === "committed" ? "done" : "more";
}
