import type { Groups } from "./groups.js";
import type { Call } from "./history.js";
import type { Jobs } from "./jobs.js";
import { demand } from "./violation.js";

const DEFAULT_CONCURRENCY = 8;

/** Audits what the state machine's steps do with the operator's function. */
export class Steps {
  private readonly steps = new Map<Call, { running: number; paid: any[] }>();

  constructor(
    private readonly groups: Groups,
    private readonly jobs: Jobs,
  ) {}

  invoked(call: Call): void {
    const step = this.steps.get(call) ?? { running: 0, paid: [] };
    this.steps.set(call, step);
    const { id, args } = this.groups.all.get(call.args.batchId)!;
    const most = args.concurrency ?? DEFAULT_CONCURRENCY;
    demand(++step.running <= most, "budgets hold", "A step runs too many calls at once.", id);
  }

  returned(call: Call, ticket: any, isPaid: boolean): void {
    const step = this.steps.get(call)!;
    step.running--;
    if (isPaid) step.paid.push(ticket);
  }

  /** A step that ends well has recorded each output, unless someone settled its ticket first. */
  ended(call: Call): void {
    for (const { job_id: id, step_index } of this.steps.get(call)?.paid ?? []) {
      const { knownAt } = this.jobs.all.get(id)!.tickets[step_index];
      const isKept = Math.min(knownAt, this.groups.hiddenAt(id)) < Infinity;
      demand(isKept, "a paid answer is kept", "A step dropped the function's output.", id);
    }
  }
}
