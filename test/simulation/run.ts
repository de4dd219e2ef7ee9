import { setImmediate } from "node:timers/promises";
import { DUE_WORK } from "../../shared/records/core/due-work.js";
import { SETTLING_MS } from "../../shared/records/core/request.js";
import { Caller, newTenant, type Action } from "./callers/caller.js";
import { finishWork, readBack } from "./callers/finish.js";
import { batchActions, wideActions } from "./callers/groups.js";
import { jobActions, takeTicket } from "./callers/jobs.js";
import { Move } from "./callers/move.js";
import { runActions } from "./callers/programs.js";
import { workspaceActions } from "./callers/workspaces.js";
import { check } from "./checker/check.js";
import type { History } from "./checker/history.js";
import { Random } from "./random.js";
import { drawScenario } from "./scenario.js";
import { Stage } from "./stage.js";

const TOPICS = {
  workspaces: workspaceActions,
  jobs: jobActions,
  batches: batchActions,
  wide: wideActions,
  runs: runActions,
};

/** The callers stop after this long, even if a broken service has answered few of them. */
const MAX_BUSY_MS = 3_600_000;
const CLOSING_ROUNDS = 3;
/** It takes minutes until a step's lost ticket is given up, or work that kept failing is tried again. */
const LONG_ROUND_MS = 200_000;
const MAX_ROUNDS = 100;
const SWEEPS_AFTER_ERASE = 6;

/** One seed's history, and what the checker makes of it. */
export async function simulate(seed: number) {
  // A run never yields to the event loop, so this is where Ctrl-C and a test's time-out get in.
  await setImmediate();
  const random = new Random(seed);
  const stage = new Stage(random, drawScenario(random));
  let hasEnded = false;
  const playing = play(stage).then(() => (hasEnded = true));
  await Promise.race([stage.scheduler.run(), playing.then(() => new Promise(() => {}))]);
  if (!hasEnded) stage.breach(stage.events.findLast(isUnanswered(stage))!.call, "It hung.");
  const { events, limits, scenario, storage, operations, faultCounts } = stage;
  const history: History = {
    events,
    limits,
    ...storage.contents(),
    executions: stage.machine.unfinished(),
  };
  return { scenario, history, operations, faultCounts, ...check(history) };
}

function isUnanswered({ events }: Stage) {
  const answered = new Set(
    events.filter(({ what }) => what.kind === "response").map(({ call }) => call),
  );
  return ({ call }) => !answered.has(call);
}

async function play(stage: Stage): Promise<void> {
  const { scenario, scheduler } = stage;
  const [destination, ...tenants] = Array.from({ length: scenario.tenants + 1 }, (_, n) =>
    newTenant(stage.random.hex().padEnd(32, String(n))),
  );
  const move = new Move(stage, tenants[0], destination);
  const callersNamed = (name: string) =>
    tenants.map((tenant, n) => new Caller(stage, tenant, tenants.at(n - 1)!, name));
  const actions: Action[] = scenario.topics.flatMap((topic) => TOPICS[topic](scenario));
  const hosts = Array.from({ length: scenario.callersPerTenant }, (_, n) => callersNamed(`h${n}`));
  await Promise.all([
    ...hosts.flat().map((caller) => work(caller, actions)),
    ...Array.from({ length: scenario.sweepers }, () => keepSweeping(stage)),
    eraseInTime(callersNamed("owner").at(-1)!),
    scenario.moveAt < 1 && reach(stage, scenario.moveAt).then(() => move.begin()),
  ]);

  stage.isCalm = true;
  const operators = callersNamed("operator").filter(({ tenant }) => !tenant.isErased);
  const hasJobs = scenario.topics.some((topic) => topic !== "workspaces");
  for (let [round, quiet] = [0, 0]; quiet <= CLOSING_ROUNDS && round < MAX_ROUNDS; round++) {
    const mustWait = stage.machine.unfinished().length > 0 || isWorkPutOff(stage);
    quiet = mustWait ? 0 : quiet + 1;
    await scheduler.sleep(mustWait ? LONG_ROUND_MS : SETTLING_MS);
    await stage.sweep();
    if (hasJobs && quiet <= CLOSING_ROUNDS) await Promise.all(operators.map(finishWork));
  }
  stage.machine.stop();
  await Promise.all(operators.map(readBack));
  if (scenario.moveAt === 1) {
    stage.isCalm = false;
    await move.begin();
    stage.isCalm = true;
  }
  if (scenario.moveAt <= 1) await move.end();
}

const isWorkPutOff = ({ storage }: Stage) =>
  DUE_WORK.some((shard) =>
    storage
      .page({ ...shard, limit: Infinity }, Infinity)
      .items.some(({ body }) => JSON.parse(body).value.failures),
  );

async function reach(stage: Stage, progress: number): Promise<void> {
  while (isBusy(stage) && stage.progress < progress) await stage.scheduler.sleep(100);
}

const isBusy = (stage: Stage) => stage.progress < 1 && stage.scheduler.elapsedMs < MAX_BUSY_MS;

async function work(caller: Caller, actions: readonly Action[]): Promise<void> {
  const { stage, random, scenario, tenant } = caller;
  const total = actions.reduce((sum, [weight]) => sum + weight, 0);
  while (isBusy(stage) && !tenant.isErased) {
    await stage.scheduler.sleep(random.fraction() * scenario.thinkingMs);
    if (random.chance(0.1)) caller.backUp();
    if (stage.strikes("restored caller")) {
      for (const [tool, args] of caller.restore()) {
        const reply = await caller.send(tool, args);
        if (tool.startsWith("aar_rlm_claim") || args.claim_next) takeTicket(caller, reply);
      }
    }
    let point = random.fraction() * total;
    await actions.find(([weight]) => (point -= weight) < 0)?.[1](caller);
  }
}

async function keepSweeping(stage: Stage): Promise<void> {
  while (isBusy(stage)) {
    await stage.scheduler.sleep(stage.random.fraction() * stage.scenario.sweepPauseMs);
    await stage.sweep();
  }
}

async function eraseInTime(owner: Caller): Promise<void> {
  const { stage, scenario, tenant } = owner;
  if (scenario.eraseAt === Infinity) return;
  await reach(stage, scenario.eraseAt);
  const args = { action: "start", confirm: "erase everything" };
  while (!(await owner.ask("aar_data_erase", args)).erasing_since)
    if (stage.scheduler.elapsedMs > MAX_BUSY_MS) return;
  // The hosts hear of it a little later, and the command sweeps while it waits.
  await stage.scheduler.sleep(200);
  tenant.isErased = true;
  for (let sweeps = 0; sweeps < SWEEPS_AFTER_ERASE; sweeps++) await stage.sweep();
}
