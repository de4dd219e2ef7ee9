import type { Money } from "./money.js";
import { termsOf, termsOfRun } from "./terms.js";
import { Group } from "./group.js";
import type { AppliedWrite, Call } from "./history.js";
import { ABSENT, type Job } from "./job-model.js";
import { checkRow } from "./job-views.js";
import type { Effect, Keys } from "./keys.js";
import { demand, same } from "./violation.js";

const RIGHT = "results are right";
const SURVIVES = "an acknowledged write survives";

const isLive = (root) => !root.stop;
const needsContext = (root) =>
  root.kind === "rows" ? root.finishedAt === undefined : isLive(root);

/** One tenant's batches, wide jobs and runs, and the context that they read. */
export class Groups {
  readonly all = new Map<string, Group>();
  private parts: string[] = [];
  /** By the key of a due step: its wide job. */
  private readonly owed = new Map<string, string>();
  private source?: Groups;
  private lines?: string[];

  constructor(
    private readonly keys: Keys,
    private readonly money: Money,
    private readonly limits: any,
  ) {}

  /** An import has brought another tenant's context, and groups that can be retried or reused. */
  inherit(source: Groups): void {
    [this.source, this.parts] = [source, source.parts];
  }

  ownerOf(jobId = ""): Group | undefined {
    const dot = jobId.indexOf(".");
    return dot < 0 ? undefined : this.all.get(jobId.slice(0, dot));
  }

  /** The place from which a job has been hidden by the deletion of its group. */
  hiddenAt(jobId: string): number {
    return this.ownerOf(jobId)?.deletedAt ?? Infinity;
  }

  uploaded({ part_index, text }): void {
    this.parts[part_index] = text;
  }

  contextRemoved(call: Call, place: number, name: string): void {
    if (call.tool === "aar_context_delete") this.keys.use(call, place, {});
    for (const { id, root } of this.all.values())
      demand(
        root.context?.name !== name || !needsContext(root),
        "every reference resolves",
        "A context in use was deleted.",
        id,
      );
  }

  written(call: Call, place: number, timeMs: number, root: any): void {
    const { id } = root;
    const { tool, args } = call;
    const group = this.all.get(id) ?? this.start(call, place, timeMs, id);
    const isCancel = tool.endsWith("_cancel") && (args.job_id ?? args.batch_id) === id;
    // A cancel of a stopped batch rewrites it unchanged. Its own later steps always change it.
    if (isCancel && (isLive(group.root) || same(root, group.root))) {
      this.keys.use(call, place, { id });
      demand(!isLive(root), "no call follows a stop", "A cancel left its group running.", id);
    }
    demand(group.deletedAt > place, "deleted data goes", "A deleted group came back.", id);
    demand(
      !group.root || isLive(group.root) || !isLive(root),
      "no call follows a stop",
      "A stopped group runs again.",
      id,
    );
    const hasEnded = root.finishedAt !== undefined || root.conclusion !== undefined;
    demand(!hasEnded || group.ticketsOut === 0, RIGHT, "A group ended with a ticket out.", id);
    if (group.isBatch && root.stop?.reason === "completed" && !group.root.stop) {
      const { pending, claimed } = group.counts();
      const isWhole =
        group.members.size +
          (root.inherited?.succeeded ?? 0) +
          (root.inherited?.indeterminate ?? 0) ===
        root.rowCount;
      demand(
        isWhole && pending + claimed === 0,
        RIGHT,
        `A batch completed with ${pending + claimed} rows open.`,
        id,
      );
    }
    if (root.stop?.reason === "budget" && !group.root.stop) {
      const bytes = Array.from(group.members.values(), ({ promptBytes }) => promptBytes);
      this.money.stopped(call, id, group.terms, Math.max(...bytes));
    }
    if (tool === "aar_data_end") group.graceMs = 0;
    group.root = root;
    group.changedAt = place;
    group.isStopped ||= !isLive(root);
    group.stoppedMs = root.stop?.at ?? Infinity;
  }

  removed(call: Call, place: number, id: string): void {
    const group = this.all.get(id)!;
    if (call.tool !== "sweep") this.keys.use(call, place, { id });
    demand(
      !needsContext(group.root) && group.ticketsOut === 0,
      SURVIVES,
      "An unfinished group was deleted.",
      id,
    );
    group.deletedAt = place;
  }

  /**
   * A wide job goes on when a call ends, or by a step that is owed. So it may never be without both,
   * even if a request that is under way would take the step: that request may die.
   */
  stepOwed(key: string, write: AppliedWrite): void {
    if ("item" in write) return void this.owed.set(key, JSON.parse(write.item.body).value.work.id);
    const group = this.all.get(this.owed.get(key)!);
    this.owed.delete(key);
    if (!group || !isLive(group.root) || [...this.owed.values()].includes(group.id)) return;
    const { pending, claimed, indeterminate } = group.counts();
    const isAwaiting = pending + claimed + indeterminate > 0;
    demand(
      isAwaiting,
      "all work finishes",
      "A wide job has no open call and no step owed.",
      group.id,
    );
  }

  /** Counts the rows up to this one that have its prompt. */
  sampleOf({ isBatch, args, terms }: Group, row: number): number {
    if (!isBatch || terms.dedupes) return 1;
    const promptOf = (line: string) =>
      args.prompt_template.replaceAll(/{{(\w+)}}/g, (_, column) => JSON.parse(line)[column]);
    const prompts = this.rows()
      .slice(0, row + 1)
      .map(promptOf);
    return prompts.filter((prompt) => prompt === prompts[row]).length;
  }

  join(group: Group, job: Job, place: number): void {
    const { id, args } = group;
    demand(isLive(group.root), "no call follows a stop", "A stopped group offered a call.", id);
    group.members.set(job.number!, job);
    group.changedAt = place;
    const most = group.isBatch ? this.rows().length : (args.max_model_calls ?? Infinity);
    demand(job.number! < most, "budgets hold", "A group offered more calls than it may.", id);
  }

  admitJob(id: string, jobs: ReadonlyMap<string, Job>): void {
    const limit = this.limits.rlm_jobs_per_tenant;
    if (limit === null) return;
    const core = [...jobs.values()].filter(
      (job) => job.number === undefined && job.timeline.now !== ABSENT,
    );
    const wide = [...this.all.values()].filter(
      (group) => !group.isBatch && group.deletedAt === Infinity,
    );
    demand(core.length + wide.length <= limit, "budgets hold", "The tenant has too many jobs.", id);
  }

  answered(
    call: Call,
    result: any,
    effect: Effect | undefined,
    jobs: ReadonlyMap<string, Job>,
  ): void {
    const id = effect?.outcome.id ?? call.args.batch_id ?? call.args.job_id;
    const group = this.all.get(id);
    if (result.failure?.code === "RLM_JOB_NOT_FOUND")
      return demand(!group || group.deletedAt < Infinity, SURVIVES, "A group was lost.", id);
    if (result.failure) return;
    demand(group, "tenants never mix", "A group that this tenant never started was found.", id);
    demand(
      result.deleted || group.deletedAt > call.start,
      "deleted data goes",
      "A deleted group was found.",
      id,
    );
    if (result.batch) this.checkBatch(call, result.batch);
    if (result.job) this.checkWide(call, group, result.job);
    for (const row of result.results ?? []) checkRow(call, group, row, jobs);
  }

  checkSlice({ start, end, text }): void {
    demand(
      text === this.parts.join("").slice(start, end),
      RIGHT,
      "A context's text is not what was uploaded.",
    );
  }

  /** Counts are sums of several records, so they are exact only while nothing moves. */
  checkBatch(call: Call, { batch_id: id, rows, rows_kept, output_tokens }): void {
    const group = this.all.get(id);
    demand(group, "tenants never mix", "A batch that this tenant never started was found.", id);
    if (group.changedAt > call.start || group.deletedAt < Infinity) return;
    const counts = group.counts();
    // A row that a retry took over is counted as it stands in its own job, which may have moved.
    const kept = ["succeeded", "indeterminate", "failed", "cancelled"].map(
      (name) => rows[name] - counts[name],
    );
    const isRight =
      rows.claimed === counts.claimed &&
      Math.min(...kept) >= 0 &&
      kept.reduce((sum, count) => sum + count) === rows_kept &&
      kept[2] + kept[3] <= (group.root.inherited?.indeterminate ?? 0) &&
      rows.pending + rows.not_run ===
        counts.pending + this.rows().length - group.members.size - rows_kept &&
      (output_tokens ?? 0) === group.outputTokens;
    demand(isRight, RIGHT, `A batch's counts are not ${JSON.stringify(counts)}.`, id);
  }

  private checkWide(call: Call, group: Group, { calls, result, spec }): void {
    const { id } = group;
    if (group.changedAt < call.start && group.deletedAt === Infinity) {
      const counts = group.counts();
      demand(
        Object.keys(counts).every((name) => calls[name] === counts[name]),
        RIGHT,
        "A wide job's counts are not its calls'.",
        id,
      );
    }
    if (result === null) return;
    if (spec.strategy === "classify") {
      const { counts, unlabelled, records } = result.data;
      const rows = this.rows();
      const missing = spec.labels.map(
        (label) => rows.filter((row) => row.includes(label)).length - counts[label],
      );
      const isRight =
        records === rows.length &&
        Math.min(...missing) >= 0 &&
        missing.reduce((a, b) => a + b) === unlabelled;
      demand(isRight, RIGHT, "The counts of labels are not the context's.", id);
    } else if (
      [...group.members.values()].every(({ timeline }) => timeline.now.phase === "succeeded")
    ) {
      demand(result.answer.includes("vault"), RIGHT, "The answer lacks what the calls found.", id);
    }
  }

  private start(call: Call, place: number, timeMs: number, id: string): Group {
    const { args } = call;
    this.keys.use(call, place, { id });
    const earlierId = args.batch_id ?? args.reuse_from_job_id;
    const earlier = this.all.get(earlierId) ?? this.source?.all.get(earlierId);
    let lasting = args;
    if (earlier?.isBatch) {
      demand(
        ![...this.all.values()].some((group) => group.earlier === earlier),
        "nothing is paid for twice",
        "A batch was retried twice.",
        earlier.id,
      );
      const sent = Object.entries(args).filter(([, value]) => value !== undefined);
      lasting = { ...earlier.args, deadline_seconds: undefined, ...Object.fromEntries(sent) };
    }
    const terms = (id.endsWith("-r") ? termsOfRun : termsOf)(
      id,
      call,
      place,
      timeMs,
      earlier?.terms,
    );
    const group = new Group(id, lasting, terms, timeMs, earlier);
    this.all.set(id, group);
    return group;
  }

  private rows(): string[] {
    return (this.lines ??= this.parts.join("").trimEnd().split("\n"));
  }
}
