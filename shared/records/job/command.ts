import { accept, refuse, type Decision } from "../../domain/decision.js";
import { shortDigestOf } from "../../domain/digest.js";
import type { Failure } from "../../domain/failure.js";
import type { Job } from "../../domain/job/job.js";
import { jobNotFound } from "../../domain/job/refusals.js";
import { RLM_VERSION, type JobView } from "../../domain/job/schemas.js";
import type { Change } from "../change.js";
import type { Stored } from "../record.js";
import type { TenantRequest } from "../request.js";
import { transactOnce, type Once } from "../transact-once.js";
import { jobReads, readJob, visibleJob } from "./read.js";
import { saveJob } from "./save.js";
import { TextReader } from "./texts.js";

export interface JobCommand {
  readonly name: "claim" | "commit" | "reconcile" | "cancel";
  readonly jobId: string;
  readonly idempotencyKey: string;
  readonly requestHash: string;
  decide(job: Job, change: Change, texts: TextReader): Promise<Decision<Job>> | Decision<Job>;
}

export interface JobAnswer {
  readonly schema_version: typeof RLM_VERSION;
  readonly job: JobView | null;
  readonly failure: Failure | null;
  readonly replayed: boolean | null;
}

/** Runs a keyed command on one job. A repeat changes nothing, and gives the job as it is now. */
export async function runJobCommand(
  request: TenantRequest,
  command: JobCommand,
): Promise<Decision<JobAnswer>> {
  const { jobId } = command;
  const texts = new TextReader(request, jobId);
  const once = await transactOnce(request, {
    keyHash: shortDigestOf([command.name, jobId, command.idempotencyKey]),
    requestHash: command.requestHash,
    conflictCode: "RLM_BINDING_CONFLICT",
    reads: jobReads(request.tenant, jobId),
    async decide(found, change) {
      const stored = visibleJob(found);
      if (stored === undefined) return refuse(jobNotFound());
      const decision = await command.decide(stored.value, change, texts);
      if (!decision.ok) return decision;
      saveJob(change, decision.value, stored);
      return accept({
        ids: { jobId },
        result: (await texts.view(decision.value)) as JobView | undefined,
      });
    },
    replay: () => currentView(request, jobId),
  });
  return jobAnswer(once);
}

export function jobAnswer(once: Decision<Once<JobView | undefined>>): Decision<JobAnswer> {
  if (!once.ok) return once;
  const { result: job = null, replayed } = once.value;
  return accept({
    schema_version: RLM_VERSION,
    job,
    failure: job ? null : jobNotFound(),
    replayed,
  });
}

export async function currentView(
  request: TenantRequest,
  jobId: string,
): Promise<JobView | undefined> {
  const stored: Stored<Job> | undefined = await readJob(request, jobId);
  return stored && new TextReader(request, jobId).view(stored.value);
}
