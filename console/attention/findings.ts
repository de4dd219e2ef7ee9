import { ask, inTurns, list, MAX_PAGE, Refusal, type Batch, type JobSummary } from "../api.js";
import { counted, duration } from "../format.js";
import { hrefOf } from "../place.js";
import {
  batchTrouble,
  settleOpenTicket,
  settleUnknown,
  settleUnknownMembers,
  type Step,
} from "./next-steps.js";

export interface Finding extends Step {
  readonly kind: "unknown" | "open" | "batch";
  readonly title: string;
  readonly href: string;
  readonly what: string;
  readonly time: string;
}

export interface Findings {
  readonly found: readonly Finding[];
  /** Set if older jobs or batches were not looked at. */
  readonly isPartial: boolean;
}

export const LONG_OPEN_MS = 10 * 60_000;

/** A wide job can hold a call of unknown outcome in any phase but `succeeded`. */
const MOST_IN_PHASE = [
  ["indeterminate", MAX_PAGE],
  ["cancel_requested", MAX_PAGE],
  ["awaiting_caller_result", MAX_PAGE],
  ["running", 50],
  ["failed", 50],
  ["cancelled", 50],
] as const;

const CORE_STRATEGIES: readonly string[] = ["single_call", "iterative_refinement"];

/** Wide jobs that have stopped with every call settled. Nothing can go wrong with them now. */
const atRest = new Set<string>();

export async function readFindings(signal: AbortSignal): Promise<Findings> {
  const [batches, phases] = await Promise.all([
    list("aar_batch_list", "batches", {}, MAX_PAGE, signal),
    inTurns(MOST_IN_PHASE, ([phase, most]) =>
      list("aar_rlm_list", "jobs", { phase }, most, signal),
    ),
  ]);
  // A job that moved on between two of the lists is in both.
  const jobs = new Map(phases.flatMap(({ entries }) => entries).map((job) => [job.job_id, job]));
  const found = await Promise.all([
    inTurns([...jobs.values()], (job) => findingsOfJob(job, signal).catch(noneIfDeleted)),
    inTurns(batches.entries, (batch) => findingsOfBatch(batch, signal).catch(noneIfDeleted)),
  ]);
  return {
    found: found.flat(2).sort((a, b) => b.time.localeCompare(a.time)),
    isPartial: [batches, ...phases].some(({ hasMore }) => hasMore),
  };
}

function noneIfDeleted(error: unknown): Finding[] {
  if (error instanceof Refusal && error.failure.code === "RLM_JOB_NOT_FOUND") return [];
  throw error;
}

async function findingsOfJob(job: JobSummary, signal: AbortSignal): Promise<Finding[]> {
  const { job_id, phase, open_ticket_age_ms: ageMs } = job;
  const subject = { title: job.query_preview, href: hrefOf("jobs", job_id), time: job.updated_at };
  if (CORE_STRATEGIES.includes(job.strategy)) {
    if (ageMs !== null) return openTickets([job], subject);
    if (phase !== "indeterminate" && phase !== "cancel_requested") return [];
    const what = "The host could not tell whether its call ran.";
    return [{ kind: "unknown", ...subject, what, ...settleUnknown(job_id) }];
  }
  if (atRest.has(job_id)) return [];
  const { calls, certainty } = await ask("aar_rlm_status", "job", { job_id }, signal);
  if ((phase === "failed" || phase === "cancelled") && certainty === "certain") atRest.add(job_id);
  return [
    ...unknownMembers(calls?.indeterminate ?? 0, "--parent", job_id, subject),
    ...(calls?.claimed
      ? openTickets(await claimedIn({ parent_job_id: job_id }, signal), subject)
      : []),
  ];
}

async function findingsOfBatch(batch: Batch, signal: AbortSignal): Promise<Finding[]> {
  const { batch_id, rows } = batch;
  if (batch.retried_by !== null) return [];
  const subject = {
    title: batch.prompt_preview,
    href: hrefOf("batches", batch_id),
    time: batch.finished_at ?? batch.created_at,
  };
  const trouble = batchTrouble(batch);
  return [
    ...unknownMembers(rows.indeterminate, "--batch", batch_id, subject),
    ...(rows.claimed ? openTickets(await claimedIn({ batch_id }, signal), subject) : []),
    ...(trouble ? [{ kind: "batch" as const, ...subject, ...trouble }] : []),
  ];
}

type Subject = Pick<Finding, "title" | "href" | "time">;

function unknownMembers(
  count: number,
  flag: "--parent" | "--batch",
  id: string,
  subject: Subject,
): Finding[] {
  if (count === 0) return [];
  const what = `Nobody knows the outcome of ${counted(count, flag === "--batch" ? "row" : "call")}.`;
  return [{ kind: "unknown", ...subject, what, ...settleUnknownMembers(flag, id) }];
}

async function claimedIn(
  group: { batch_id: string } | { parent_job_id: string },
  signal: AbortSignal,
): Promise<JobSummary[]> {
  const input = { ...group, phase: "awaiting_caller_result" } as const;
  return (await list("aar_rlm_list", "jobs", input, 5 * MAX_PAGE, signal)).entries;
}

function openTickets(jobs: readonly JobSummary[], subject: Subject): Finding[] {
  const ageOf = (job: JobSummary): number => job.open_ticket_age_ms ?? 0;
  const late = jobs.filter((job) => ageOf(job) >= LONG_OPEN_MS).sort((a, b) => ageOf(b) - ageOf(a));
  const [oldest] = late;
  if (oldest === undefined) return [];
  const what = `${counted(late.length, "ticket has", "tickets have")} been out for ${late.length > 1 ? "up to " : ""}${duration(ageOf(oldest))}, with no report.`;
  return [{ kind: "open", ...subject, what, ...settleOpenTicket(oldest.job_id) }];
}
