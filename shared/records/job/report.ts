import { accept, type Decision, refuse } from "../../domain/decision.js";
import { cancelJob } from "../../domain/job/cancel.js";
import { type Commit, commitCall, reconcileCall } from "../../domain/job/commit.js";
import type { Job } from "../../domain/job/job.js";
import { whyNotResponse } from "../../domain/job/report.js";
import type { Change } from "../core/change.js";
import type { TenantRequest } from "../core/request.js";
import { type JobAnswer, runJobCommand } from "./command.js";
import { judged } from "./judge.js";
import { isRunId } from "./layout.js";
import { isClosed, passGate } from "./membership.js";

export interface ReportRequest {
  readonly name: "commit" | "reconcile";
  readonly jobId: string;
  readonly idempotencyKey: string;
  readonly requestHash: string;
  readonly commit: Commit;
}

/** Records what a host says about a ticket. */
export function recordReport(
  request: TenantRequest,
  { commit, ...command }: ReportRequest,
): Promise<Decision<JobAnswer>> {
  const rule = command.name === "commit" ? commitCall : reconcileCall;
  return runJobCommand(request, {
    ...command,
    async decide(job, change, texts) {
      const report = await judged(commit.report, job, texts);
      const decision = rule(job, { ...commit, report }, await texts.read(job.query));
      if (!decision.ok) return decision;
      const output = isRunId(job.membership?.groupId ?? "") ? report.output?.content : undefined;
      const unreadable = output === undefined ? undefined : whyNotResponse(output);
      return unreadable ? refuse(unreadable) : withinGroup(change, decision.value);
    },
  });
}

/** A group that has stopped still takes the outcome, but offers no call after it. */
async function withinGroup(change: Change, job: Job): Promise<Decision<Job>> {
  const { membership, progress } = job;
  if (membership === undefined || progress.phase !== "pending_model_call") return accept(job);
  if (await isClosed(change.request, membership))
    return cancelJob({ ...job, revision: job.revision - 1 }, job.revision - 1);
  passGate(change, membership);
  return accept(job);
}
