import { batchDefinition } from "../../infra/batch-definition.js";
import type { ExecutionStatus } from "../../shared/domain/group/group.js";
import type { Stage } from "./stage.js";

const DEFINITION = batchDefinition({ step: "step", shard: "shard" });
const MAX_REDRIVE_MS = 60_000;

/** `$` is a state's input, and `$$` its context. */
function at(path: string, input: object, context?: object): any {
  const [root, ...names] = path.split(".");
  return names.reduce((value, name) => value[name], root === "$" ? input : context!);
}

function filled(template: Record<string, string>, input: object, context?: object): any {
  return Object.fromEntries(
    Object.entries(template).map(([name, value]) =>
      name.endsWith(".$") ? [name.slice(0, -2), at(value, input, context)] : [name, value],
    ),
  );
}

/** Runs the definition that a stage deploys, with as much of Step Functions as that uses. */
export class StateMachine {
  private readonly statuses = new Map<string, ExecutionStatus>();
  private isStopped = false;

  constructor(private readonly stage: Stage) {}

  start(tenant: string, batchId: string): void {
    if (this.statuses.has(batchId)) return;
    this.statuses.set(batchId, "running");
    void this.run(DEFINITION, { tenant, batchId }).then(() =>
      this.statuses.set(batchId, "succeeded"),
    );
  }

  status(batchId: string): ExecutionStatus {
    return this.statuses.get(batchId) ?? "missing";
  }

  unfinished(): string[] {
    return [...this.statuses.keys()].filter((id) => this.status(id) !== "succeeded");
  }

  /** From now on no step is taken, so that a run ends even if an execution would not. */
  stop(): void {
    this.isStopped = true;
  }

  private async run({ StartAt, States }: any, input: any): Promise<void> {
    for (let state = States[StartAt]; state.Type !== "Succeed";) {
      let next = state.Next;
      if (state.Type === "Task") input = { ...input, result: await this.task(state, input) };
      else if (state.Type === "Map") await this.map(state, input);
      else if (state.Type === "Wait")
        await this.stage.scheduler.sleep(20 + 1000 * at(state.SecondsPath, input));
      else {
        const isChosen = ({ Variable, StringEquals }) => at(Variable, input) === StringEquals;
        next = state.Choices.find(isChosen)?.Next ?? state.Default;
      }
      state = States[next];
    }
  }

  private async map({ ItemsPath, ItemSelector, MaxConcurrencyPath, ItemProcessor }, input) {
    const items = [...at(ItemsPath, input)];
    const lane = async () => {
      while (items.length > 0) {
        const context = { Map: { Item: { Value: items.shift() } } };
        await this.run(ItemProcessor, filled(ItemSelector, input, context));
      }
    };
    await Promise.all(Array.from({ length: at(MaxConcurrencyPath, input) }, lane));
  }

  /** When its retries are used up the execution fails, and an operator redrives it. */
  private async task({ Parameters, Retry }, input): Promise<object> {
    const { stage } = this;
    const { random, scheduler } = stage;
    const event = filled(Parameters, input);
    const step = () => (this.isStopped ? new Promise<never>(() => {}) : stage.step(event));
    for (const retries = new Map<object, number>(); ;) {
      // The machine may lose touch with an attempt that goes on, beside the next or after it.
      if (stage.strikes("repeated step"))
        scheduler.after(random.fraction() * random.pick([5, 500, 10_000]), step);
      const { result, error } = (await step()) ?? {};
      if (result) return result;
      const rule = Retry.find(({ ErrorEquals: [name] }) =>
        [error?.name, "States.ALL"].includes(name),
      );
      const earlier = retries.get(rule) ?? 0;
      retries.set(rule, earlier + 1);
      if (earlier < rule.MaxAttempts) {
        const share = rule.JitterStrategy === "FULL" ? random.fraction() : 1;
        await scheduler.sleep(1000 * share * rule.IntervalSeconds * rule.BackoffRate ** earlier);
        continue;
      }
      this.statuses.set(event.batchId, "failed");
      await scheduler.sleep(random.fraction() * MAX_REDRIVE_MS);
      this.statuses.set(event.batchId, "running");
      retries.clear();
    }
  }
}
