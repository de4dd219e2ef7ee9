import { accept, refuse, type Decision } from "../decision.js";
import type { Job } from "./job.js";
import { bindingConflict, whyWrongRevision } from "./refusals.js";

export function cancelJob(job: Job, expectedRevision: number): Decision<Job> {
  const { progress } = job;
  const wrongRevision = whyWrongRevision(job, expectedRevision);
  if (wrongRevision) return refuse(wrongRevision);
  const revision = job.revision + 1;
  if (progress.phase === "pending_model_call") {
    return accept({ ...job, revision, progress: { phase: "cancelled", call: progress.call } });
  }
  if (progress.phase === "awaiting_caller_result") {
    return accept({
      ...job,
      revision,
      progress: { phase: "cancel_requested", call: progress.call },
    });
  }
  return refuse(bindingConflict(job, "There is nothing left to cancel."));
}
