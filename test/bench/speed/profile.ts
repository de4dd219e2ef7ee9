// Where the main thread of `aar serve` spends its time, under 32 callers over REST.
import { writeFileSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { header, row } from "../../support/doc-tables.js";
import { startAar } from "./aar.js";
import { callersOf, drive, SCENARIOS, titleOf } from "./load.js";
import { report } from "./report.js";

const WARM_UP_MS = 8000;
const PROFILED_MS = 10_000;

/** The innermost frame that one of these matches decides where a sample counts. */
const PARTS: [string, RegExp][] = [
  ["Idle: waiting for the disk or a caller", /^\(idle\)/],
  ["LMDB reads and writes", /\/lmdb\//],
  ["Node's HTTP and sockets", /node:(_http|net|internal\/streams)/],
  ["Canonical JSON and SHA-256", /\/safe-stable-stringify\/|node:internal\/crypto\/hash/],
  ["Checking arguments", /\/zod\//],
  ["Middy", /\/@middy\//],
  ["AAR's own code, with its JSON and log", /\/chunks\//],
  ["Garbage collection", /^\(garbage collector\)/],
  ["Node's event loop and native code", /^\(root\)/],
];

function sharesOf({ nodes }: Profiler.Profile) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const hits = PARTS.map(() => 0);
  function visit({ callFrame, hitCount = 0, children = [] }: Profiler.ProfileNode, outer: number) {
    const frame = `${callFrame.functionName} ${callFrame.url}`;
    const own = PARTS.findIndex(([, pattern]) => pattern.test(frame));
    const part = own < 0 ? outer : own;
    hits[part]! += hitCount;
    for (const id of children) visit(byId.get(id)!, part);
  }
  visit(nodes[0]!, PARTS.length - 1);
  const total = hits.reduce((sum, each) => sum + each);
  return hits.map((each) => `${Math.round((100 * each) / total)}%`);
}

const scenarios = SCENARIOS.filter(({ callers }) => callers > 1);
const columns: string[][] = [];
for (const scenario of scenarios) {
  const aar = await startAar({ probed: true });
  const callers = await callersOf(aar.rest, scenario);
  await drive(callers, WARM_UP_MS);
  await aar.inspect("Profiler.enable");
  await aar.inspect("Profiler.start");
  await drive(callers, PROFILED_MS);
  const { profile } = await aar.inspect("Profiler.stop");
  await aar.stop();
  writeFileSync(`.cache/${scenario.workload}.cpuprofile`, JSON.stringify(profile));
  columns.push(sharesOf(profile));
}

await report({
  profile: [
    ...header("Main thread", ...scenarios.map(titleOf)),
    ...PARTS.map(([name], part) => row(name, ...columns.map((shares) => shares[part]))),
  ],
});
