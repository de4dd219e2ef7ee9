import { failure, type Failure } from "../failure.js";

interface Position {
  readonly revision: number;
  readonly progress: { readonly phase: string };
}

export function jobNotFound(): Failure {
  return failure(
    "RLM_JOB_NOT_FOUND",
    "There is no such job, or it has been deleted. Find its id with aar_rlm_list; a new job needs a new idempotency key.",
  );
}

export function bindingConflict({ revision, progress }: Position, reason: string): Failure {
  const message = `${reason} The job is in phase ${progress.phase}, at revision ${revision}. Read it with aar_rlm_status, and do not execute its call again.`;
  return failure("RLM_BINDING_CONFLICT", message, {
    current_phase: progress.phase,
    current_revision: revision,
  });
}

export function whyWrongRevision(job: Position, expectedRevision: number): Failure | undefined {
  return expectedRevision === job.revision
    ? undefined
    : bindingConflict(job, `Revision ${expectedRevision} is not the current one.`);
}
