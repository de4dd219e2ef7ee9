import type { Failure } from "../failure.js";
import { callInFlight, type Job } from "./job.js";
import { bindingConflict, whyWrongRevision } from "./refusals.js";

export function whyNotDeletable(job: Job, expectedRevision: number): Failure | undefined {
  if (job.membership)
    return bindingConflict(
      job,
      `This job goes only with ${job.membership.groupId}, which it belongs to.`,
    );
  if (job.progress.phase === "pending_model_call")
    return bindingConflict(job, "The job is not finished. Cancel it first.");
  if (callInFlight(job))
    return bindingConflict(
      job,
      "A ticket is still out. Commit its outcome first, as outcome_unknown if its host is gone.",
    );
  return whyWrongRevision(job, expectedRevision);
}
