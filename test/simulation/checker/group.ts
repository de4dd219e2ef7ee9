import type { Report } from "./answers.js";
import type { Terms } from "./terms.js";
import type { Call } from "./history.js";
import { isOut, standing, type Job, type JobState } from "./job-model.js";
import { demand } from "./violation.js";

/** A batch, a wide job or a run: its terms as its starter sent them, and what its members have done. */
export class Group {
  readonly members = new Map<number, Job>();
  /** The root as last stored. */
  root: any;
  isStopped = false;
  stoppedMs = Infinity;
  deletedAt = Infinity;
  changedAt = 0;
  ticketsOut = 0;
  graceMs: number;
  private tokens = { input: 0, output: 0 };
  private spentAt = Infinity;
  private readonly closesMs: number;

  constructor(
    readonly id: string,
    readonly args: any,
    readonly terms: Terms,
    startedMs: number,
    /** The batch that this one retries, or the wide job that it reuses. */
    readonly earlier?: Group,
  ) {
    this.closesMs = startedMs + 1000 * (args.deadline_seconds ?? Infinity);
    this.graceMs = 1000 * (args.grace_seconds ?? 900);
  }

  get isRun(): boolean {
    return this.id.endsWith("-r");
  }

  get isBatch(): boolean {
    return this.id.startsWith("batch-");
  }

  /** Whether the service may by now withdraw its unclaimed calls. */
  isClosed(timeMs: number): boolean {
    return this.isStopped || this.spentAt < Infinity || timeMs >= (this.root.closesAt ?? Infinity);
  }

  memberMoved(job: Job, before: JobState, isCommanded: boolean, place: number): void {
    const after = job.timeline.now;
    this.changedAt = place;
    this.ticketsOut += Number(isOut(after)) - Number(isOut(before));
    const isLost = after.phase === "failed" || after.phase === "cancelled";
    if (isCommanded && isLost && this.args.on_call_failure === "stop") this.isStopped = true;
  }

  /** `before` is what had been reported of the same ticket. */
  reported(usage: Partial<Report>, before: Partial<Report>, place: number): void {
    const { tokens } = this;
    tokens.input += (usage.input_tokens ?? 0) - (before.input_tokens ?? 0);
    tokens.output += (usage.output_tokens ?? 0) - (before.output_tokens ?? 0);
    if (tokens.input + tokens.output >= this.args.max_total_tokens)
      this.spentAt = Math.min(this.spentAt, place);
  }

  /** A claim that began before the budget or the time ran out may still land. */
  admitTicket(job: Job, call: Call): void {
    const { id, args } = this;
    demand(!this.isStopped, "no call follows a stop", "A stopped group issued a ticket.", id);
    // Where the operator's function runs the calls, each step holds the bound.
    demand(
      this.ticketsOut < (args.concurrency ?? Infinity) || args.executor_kind === "function",
      "budgets hold",
      "Too many tickets are out.",
      id,
    );
    demand(
      call.start < this.spentAt,
      "budgets hold",
      "A ticket was issued past the token budget.",
      id,
    );
    demand(
      call.startMs < this.closesMs,
      "budgets hold",
      "A ticket was issued past the deadline.",
      id,
    );
    const paid = this.isBatch ? this.earlierRow(job) : undefined;
    demand(
      !paid,
      "nothing is paid for twice",
      `${job.id} runs what ${paid?.id} has or may have run.`,
      paid?.id,
    );
  }

  /** The members by standing. */
  counts(): Record<string, number> {
    const counts = {
      pending: 0,
      claimed: 0,
      succeeded: 0,
      failed: 0,
      indeterminate: 0,
      cancelled: 0,
    };
    for (const { timeline } of this.members.values()) counts[standing(timeline.now)]++;
    return counts;
  }

  get outputTokens(): number {
    return this.tokens.output;
  }

  private earlierRow({ number }: Job): Job | undefined {
    let mayRepeatUnknown = this.args.include_indeterminate;
    for (let batch = this.earlier; batch; batch = batch.earlier) {
      const row = batch.members.get(number!);
      const isPaid =
        row && ["succeeded", "claimed", "indeterminate"].includes(standing(row.timeline.now));
      if (isPaid && !(mayRepeatUnknown && row.wasUnknown)) return row;
      mayRepeatUnknown ||= batch.args.include_indeterminate;
    }
    return undefined;
  }
}
