import { limitsSchema, type Limits } from "../../shared/domain/limits.js";
import { Interruption } from "../../shared/records/core/request.js";
import { createRuntime, type Runtime } from "../../shared/records/core/runtime.js";
import { STEP_TIMEOUT_SECONDS } from "../../shared/domain/group/pacing.js";
import { batchPolicySchema } from "../../shared/records/group/settings.js";
import { SHARD_ACCESS, STEP_ACCESS } from "../../shared/steps/access.js";
import { ExecutorFailing } from "../../shared/steps/lanes.js";
import { takeShardStep } from "../../shared/steps/shard.js";
import { takeStep } from "../../shared/steps/step.js";
import { StorageError } from "../../shared/storage/store.js";
import { SWEEPER_ACCESS } from "../../shared/sweep/access.js";
import { sweep } from "../../shared/sweep/sweep.js";
import { CATALOG } from "../../shared/tools/core/catalog.js";
import { DATA_ROUTES } from "../../shared/tools/data/routes.js";
import { executeTool } from "../../shared/tools/core/execute.js";
import type { Call, Event, Happening } from "./checker/history.js";
import { FaultyBlobs, FaultyExecutions, FaultyStore } from "./faulty-ports.js";
import { invokeFunction } from "./operator-function.js";
import { MemoryStorage } from "./memory-storage.js";
import type { Random } from "./random.js";
import type { Fault, Scenario } from "./scenario.js";
import { Scheduler } from "./scheduler.js";
import { StateMachine } from "./state-machine.js";

const TOOLS = new Map([...CATALOG, ...DATA_ROUTES].map((tool) => [tool.name, tool as any]));
const TOOL_TIMEOUT_MS = 29_000;
const SWEEP_TIMEOUT_MS = 60_000;
const DAY_MS = 86_400_000;
const functionArn = "arn:aws:lambda:eu-west-1:000000000000:function:model";
const POLICY = batchPolicySchema.parse({
  executors: { function: { functionArn, tenants: "all", acceptsRequest: true } },
});
/** A page of an export makes hundreds of reads, and at the full rate none would ever come. */
const EXPORT_THROTTLING_SHARE = 0.03;
/** These strike so often that the history only counts them. */
const COMMONPLACE = new Set<Fault>(["delay", "torn read", "stale read", "short page"]);

/** One Lambda environment or server. A crash ends every call in it. */
interface Process {
  readonly runtime: Runtime;
  readonly waiting: Set<(lost: undefined) => void>;
  isDead: boolean;
}

export interface Reply {
  readonly call: Call;
  readonly result: any;
}

/** The production service, in several processes on one faulty storage, and what it does. */
export class Stage {
  readonly scheduler = new Scheduler();
  readonly storage = new MemoryStorage();
  readonly machine = new StateMachine(this);
  readonly events: Event[] = [];
  readonly faultCounts: Partial<Record<Fault, number>> = {};
  readonly limits: Limits;
  operations = 0;
  isCalm = false;
  private readonly processes: Process[] = [];

  constructor(
    readonly random: Random,
    readonly scenario: Scenario,
  ) {
    this.limits = limitsSchema.parse(scenario.limits);
  }

  /** The share of the run's operations that has been sent. */
  get progress(): number {
    return this.operations / this.scenario.operations;
  }

  record(call: Call, what: Happening): void {
    this.events.push({ call, timeMs: this.scheduler.now(), what });
  }

  breach(call: Call, message: string): void {
    this.record(call, { kind: "breach", message });
  }

  strikes(fault: Fault, call?: Call): boolean {
    const isSpared = fault === "throttling" && call?.tool === "aar_data_export";
    const chance = this.scenario.chances[fault] * (isSpared ? EXPORT_THROTTLING_SHARE : 1);
    if (this.isCalm || !this.random.chance(chance)) return false;
    this.faultCounts[fault] = (this.faultCounts[fault] ?? 0) + 1;
    if (call && !COMMONPLACE.has(fault)) this.record(call, { kind: "fault", fault });
    return true;
  }

  /** Tells the checker what a tenant's owner is doing. */
  announce(tenant: string, what: Happening): void {
    const start = this.events.length;
    this.record(
      { id: 0, tenant, tool: "owner", args: {}, start, startMs: this.scheduler.now() },
      what,
    );
  }

  /** Delivers a request once. There is no reply if its process dies. */
  deliver(tenant: string, name: string, args: object): Promise<Reply | undefined> {
    const call = this.begin(tenant, name, args);
    const process = this.processAt(this.random.below(this.scenario.processes));
    return new Promise((resolve) => {
      const runtime = this.enter(process, call, TOOLS.get(name).access, TOOL_TIMEOUT_MS, resolve);
      void this.execute(runtime, "caller", call).then((execution: any) => {
        process.waiting.delete(resolve);
        if (execution.kind === "malformed") this.breach(call, execution.message);
        resolve(execution.result && { call, result: execution.result });
      });
    });
  }

  /** One invocation of a step's function, in a process of its own. There is no outcome if that dies. */
  step(event: any): Promise<{ result?: object; error?: Error } | undefined> {
    const call = this.begin(event.tenant, "step", event);
    const process = this.newProcess();
    const isShard = event.shard !== undefined;
    const access = isShard ? SHARD_ACCESS : STEP_ACCESS;
    return new Promise((resolve) => {
      const enter = (one: Call) =>
        this.enter(process, one, access, STEP_TIMEOUT_SECONDS * 1000, resolve);
      const tap = ({ tenant, subject }, { name }, args) => {
        const sent = this.begin(tenant, name, args, call);
        return this.execute(enter(sent), subject, sent);
      };
      const runtime = { ...enter(call), tap };
      const invoke = (_, sent) => invokeFunction(this, call, runtime.world, sent);
      (isShard ? takeShardStep(runtime, invoke, event) : takeStep(runtime, event)).then(
        (result) => {
          this.record(call, { kind: "response", result });
          resolve({ result });
        },
        (error) => {
          if (!(error instanceof ExecutorFailing)) this.noteError(call, error);
          resolve({ error });
        },
      );
    });
  }

  sweep(): Promise<undefined> {
    const { scenario } = this;
    const call = this.begin("", "sweep", {});
    const process = this.processAt(this.random.below(scenario.processes + 1));
    const isRetaining = this.progress >= scenario.retainAt;
    const retentionDays = isRetaining ? scenario.retentionMs / DAY_MS : undefined;
    return new Promise((resolve) => {
      const runtime = this.enter(process, call, SWEEPER_ACCESS, SWEEP_TIMEOUT_MS, resolve);
      void sweep({ ...runtime, retentionDays }).then(({ errors }) => {
        process.waiting.delete(resolve);
        for (const error of errors) this.noteError(call, error);
        resolve(undefined);
      });
    });
  }

  private async execute(runtime: Runtime, subject: string, call: Call) {
    this.operations++;
    const { tenant, tool, args } = call;
    const execution = await executeTool(runtime, { tenant, subject }, TOOLS.get(tool), args);
    if (execution.kind === "malformed") return execution;
    this.noteError(call, execution.error);
    this.record(call, { kind: "response", result: execution.result });
    return execution;
  }

  private noteError(call: Call, error: any): void {
    if (error === undefined || error instanceof StorageError || error instanceof Interruption)
      return;
    this.breach(call, `It threw ${error.stack}`);
  }

  private begin(tenant: string, tool: string, args: object, step?: Call): Call {
    const start = this.events.length;
    const call = {
      id: this.operations,
      tenant,
      tool,
      args,
      start,
      startMs: this.scheduler.now(),
      step,
    };
    this.record(call, { kind: "request" });
    return call;
  }

  private enter(process: Process, call: Call, access, timeoutMs: number, onDeath): Runtime {
    process.waiting.add(onDeath);
    const crash = () => {
      process.isDead = true;
      for (const lose of process.waiting) lose(undefined);
      process.waiting.clear();
    };
    const isAlive = () => {
      const isOverdue = this.scheduler.now() - (call.step ?? call).startMs > timeoutMs;
      if (isOverdue && process.waiting.has(onDeath)) crash();
      return !process.isDead && !isOverdue;
    };
    const invocation = { call, access, crash, isAlive };
    const { limits, world, ids, turns } = process.runtime;
    const store = new FaultyStore(this, invocation);
    const batches = this.scenario.hasMachine
      ? { ...POLICY, executions: new FaultyExecutions(this, invocation) }
      : undefined;
    return { store, blobs: new FaultyBlobs(this, invocation), batches, limits, world, ids, turns };
  }

  private processAt(place: number): Process {
    if (this.processes[place]?.isDead === false) return this.processes[place];
    return (this.processes[place] = this.newProcess());
  }

  private newProcess(): Process {
    const { scheduler, random, limits } = this;
    const world = {
      now: () => scheduler.now(),
      sleep: (ms: number) =>
        new Promise<void>((resolve) => scheduler.after(ms, () => process.isDead || resolve())),
      randomHex: () => random.hex(),
    };
    // Each call brings ports of its own, which tell the history whose writes they carry.
    const runtime = createRuntime({ store: undefined!, blobs: undefined!, limits, world });
    const process: Process = { runtime, waiting: new Set(), isDead: false };
    return process;
  }
}
