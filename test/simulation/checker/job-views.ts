import type { Job, JobState } from "./job-model.js";

export function shows(
  job: Job,
  { phase, revision, ticket, outputs }: JobState,
  view: any,
): boolean {
  if (view.job_id !== job.id || view.phase !== phase || view.revision !== revision) return false;
  if (view.steps === undefined) return true;
  return (
    view.steps.length === outputs.length &&
    view.active_ticket?.ticket_digest === ticket &&
    (view.pending_call !== null) === (phase === "pending_model_call") &&
    view.result?.answer === (phase === "succeeded" ? outputs.at(-1) : undefined)
  );
}

export function traces(job: Job, { phase, outputs }: JobState, calls: any[]): boolean {
  return (
    calls.length === outputs.length + Number(calls.at(-1).state !== "succeeded") &&
    (phase !== "succeeded" || calls.length === outputs.length) &&
    outputs.every(
      (output, step) =>
        calls[step].output === output && calls[step].ticket_digest === job.tickets[step].digest,
    )
  );
}
