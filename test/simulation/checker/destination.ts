import type { AppliedWrite, Call } from "./history.js";
import { ABSENT, type JobState } from "./job-model.js";
import { Tenant } from "./tenant.js";
import { demand } from "./violation.js";

const SAME = "an import gives the same data";
const READS = /_(status|trace|results|list|inspect|history|resolve|read|spend)$/;

/**
 * A tenant that imports another's export. What it was brought must be as it was in the source's
 * model at some moment since the export began. Its own work is audited like any tenant's.
 */
export class Destination extends Tenant {
  /** By id: the revision with which a job or a group arrived. */
  private readonly revisions = new Map<string, number>();
  private isWhole = false;
  private hasOwnWork = false;

  constructor(
    limits: object,
    private readonly source: Tenant,
    private readonly beganAt: number,
  ) {
    super(limits);
  }

  arrived(): void {
    const { jobs, groups } = this.source;
    const kept = [
      ...[...jobs.all.values()].filter(
        ({ id, createdAt, timeline }) =>
          createdAt < this.beganAt && timeline.now !== ABSENT && groups.hiddenAt(id) === Infinity,
      ),
      ...[...groups.all.values()].filter(
        ({ terms, deletedAt }) => terms.startedAt < this.beganAt && deletedAt === Infinity,
      ),
    ];
    for (const { id } of kept) demand(this.revisions.has(id), SAME, `${id} did not arrive.`, id);
    this.jobs.answers.inherit(jobs.answers, this.beganAt);
    this.groups.inherit(groups);
    this.isWhole = true;
  }

  override written(call: Call, place: number, timeMs: number, write: AppliedWrite): void {
    this.hasOwnWork ||= !["aar_data_import", "sweep"].includes(call.tool);
    if (!("item" in write) || !/^(job|batch)\//.test(write.item.sk)) return;
    const record = JSON.parse(write.item.body).value;
    const { id, revision, progress } = record;
    if (call.tool === "aar_data_import") return this.imported(call, record);
    if (!this.revisions.has(id)) return super.written(call, place, timeMs, write);
    const isClaim =
      progress?.phase === "awaiting_caller_result" && revision !== this.revisions.get(id);
    demand(
      !isClaim,
      "nothing is paid for twice",
      "A call that the source may run was claimed.",
      id,
    );
  }

  override answered(call: Call, result: any, timeMs: number): void {
    const { tool, args } = call;
    const { failure } = result;
    if (tool === "aar_data_import")
      return demand(
        !failure || failure.retryable,
        SAME,
        `An export was refused: ${failure?.message}`,
      );
    // Its totals hold the source's spend too, which this tenant's own books do not.
    if (tool === "aar_data_end") return;
    if (READS.test(tool)) return this.read(call, result, timeMs);
    if (!args.idempotency_key || this.source.keys.usedAt(call) > this.beganAt)
      return super.answered(call, result, timeMs);
    const isReplay = result.replayed || this.source.groups.all.has(result.run_id);
    demand(
      isReplay,
      "a key has at most one effect",
      "A key was lost in a move.",
      args.idempotency_key,
    );
  }

  /** A group arrives stopped, since its source may go on with it, and its open calls cancelled. */
  private imported(call: Call, { id, revision, progress, steps, stop }): void {
    demand(!this.revisions.has(id), SAME, "A record was imported twice.", id);
    this.revisions.set(id, revision);
    if (this.source.groups.all.has(id))
      return demand(stop, "nothing is paid for twice", "A group arrived running.", id);
    const job = this.source.jobs.all.get(id)!;
    const fits = (state: JobState) => {
      const isWithdrawn = job.number !== undefined && state.phase === "pending_model_call";
      return (
        progress.phase === (isWithdrawn ? "cancelled" : state.phase) &&
        revision === state.revision + Number(isWithdrawn) &&
        steps.length === state.outputs.length
      );
    };
    const isRight = job.timeline.during({ ...call, start: this.beganAt }, fits);
    demand(isRight, SAME, "A job arrived in a state that its source never had.", id);
  }

  /** While an import is unfinished, each thing is whole or absent. */
  private read(call: Call, result: any, timeMs: number): void {
    const { tool, args } = call;
    const { groups, jobs } = this.source;
    // The second copy of a read can arrive late, when the source's model no longer fits.
    if (this.hasOwnWork) return;
    if (!this.isWhole && (result.failure || /_(list|spend)$/.test(tool))) return;
    const id = args.job_id ?? args.batch_id;
    if (groups.all.has(id) && !this.wasFinished(id)) return;
    // The totals are counted anew from the jobs that arrive, so they lack those that were deleted.
    const isDeleted = ({ deletedAt }) => deletedAt < Infinity;
    if (tool === "aar_spend" && [...jobs.all.values(), ...groups.all.values()].some(isDeleted))
      return;
    const batches = result.batches?.filter(({ batch_id }) => this.wasFinished(batch_id));
    this.source.answered({ ...call, start: this.beganAt }, { ...result, batches }, timeMs);
  }

  private wasFinished(groupId: string): boolean {
    const { root, changedAt } = this.source.groups.all.get(groupId)!;
    return root.finishedAt !== undefined && changedAt < this.beganAt;
  }
}
