import type { Call } from "./history.js";
import { isOut, standing, type Job, type JobState } from "./job-model.js";
import { demand } from "./violation.js";

/** A batch or a wide job: its terms as its starter sent them, and what its members have done. */
export class Group {
  readonly members = new Map<number, Job>();
  /** The root as last stored. */
  root: any;
  isStopped = false;
  stoppedMs = Infinity;
  deletedAt = Infinity;
  changedAt = 0;
  ticketsOut = 0;
  private readonly tokensByTicket = new Map<string, number>();
  private tokens = 0;
  private spentAt = Infinity;
  private readonly closesMs: number;

  constructor(
    readonly id: string,
    readonly terms: any,
    startedMs: number,
    /** The batch that this one retries, or the wide job that it reuses. */
    readonly earlier?: Group,
  ) {
    this.closesMs = startedMs + 1000 * (terms.deadline_seconds ?? Infinity);
  }

  get isBatch(): boolean {
    return this.id.startsWith("batch-");
  }

  /** Whether the service may by now withdraw its unclaimed calls. */
  isClosed(timeMs: number): boolean {
    return this.isStopped || this.spentAt < Infinity || timeMs >= (this.root.closesAt ?? Infinity);
  }

  memberMoved(job: Job, before: JobState, call: Call, place: number): void {
    const after = job.timeline.now;
    const { args } = call;
    this.changedAt = place;
    this.ticketsOut += Number(isOut(after)) - Number(isOut(before));
    if (args.job_id !== job.id) return;
    if (args.output_tokens) {
      this.tokens += args.output_tokens - (this.tokensByTicket.get(args.ticket_digest) ?? 0);
      this.tokensByTicket.set(args.ticket_digest, args.output_tokens);
      if (this.tokens >= this.terms.max_total_tokens) this.spentAt = Math.min(this.spentAt, place);
    }
    const isLost = after.phase === "failed" || after.phase === "cancelled";
    if (isLost && this.terms.on_call_failure === "stop") this.isStopped = true;
  }

  /** A claim that began before the budget or the time ran out may still land. */
  admitTicket(job: Job, call: Call): void {
    const { id, terms } = this;
    demand(!this.isStopped, "no call follows a stop", "A stopped group issued a ticket.", id);
    demand(
      this.ticketsOut < (terms.concurrency ?? Infinity),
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
    const paid = this.isBatch ? this.earlierRow(job) : this.earlierCall(job);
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
    return this.tokens;
  }

  private earlierRow({ number }: Job): Job | undefined {
    let mayRepeatUnknown = this.terms.include_indeterminate;
    for (let batch = this.earlier; batch; batch = batch.earlier) {
      const row = batch.members.get(number!);
      const isPaid =
        row && ["succeeded", "claimed", "indeterminate"].includes(standing(row.timeline.now));
      if (isPaid && !(mayRepeatUnknown && row.wasUnknown)) return row;
      mayRepeatUnknown ||= batch.terms.include_indeterminate;
    }
    return undefined;
  }

  private earlierCall({ promptDigest }: Job): Job | undefined {
    const { earlier, terms } = this;
    if (!earlier || earlier.deletedAt < Infinity || terms.include_indeterminate) return undefined;
    return [...earlier.members.values()].find(
      (call) =>
        call.promptDigest === promptDigest &&
        ["succeeded", "claimed", "indeterminate"].includes(standing(call.timeline.now)),
    );
  }
}
