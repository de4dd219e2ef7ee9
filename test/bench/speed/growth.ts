// Whether a store with a million operations is as fast as a new one.
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DUE_WORK } from "../../../shared/records/core/due-work.js";
import { readRange } from "../../../shared/records/core/ranges.js";
import { openEmbeddedStorage } from "../../../shared/storage/embedded/open.js";
import { header, row } from "../../support/doc-tables.js";
import { startAar } from "./aar.js";
import { scratchFolder } from "./contender.js";
import { callersOf, drive, interleaved, SCENARIOS, titleOf, type Figures } from "./load.js";
import { MACHINE, percent, report, verdict, whole } from "./report.js";

const OPERATIONS = 1_000_000;
const SHARE_OF_EMPTY = 0.8;
const KB_PER_INCREMENT = 1.6;

/** How many seconds the server's sweeper takes to finish the work that is owed. */
async function secondsToCatchUp(folder: string) {
  const started = performance.now();
  const storage = openEmbeddedStorage(folder);
  for (const shard of DUE_WORK) {
    while ((await readRange(storage, shard, { limit: 1 })).length > 0) await sleep(200);
  }
  await storage.close();
  return (performance.now() - started) / 1000;
}

const data = scratchFolder();
const filler = await startAar({ data });
const callers = await callersOf(filler.rest, { workload: "increment", callers: 128 });
let stored = 0;
while (stored < OPERATIONS) {
  stored += (await drive(callers, 10_000)).latenciesMs.length;
  console.log(`${whole(stored)} operations are stored.`);
}
const backlogSeconds = await secondsToCatchUp(data);
await filler.stop();
const kilobytes = statSync(join(data, "aar.mdb")).size / stored / 1000;

const rows = [];
for (const scenario of SCENARIOS) {
  // Both processes are new, so that neither has had longer to compile its code.
  const servers = [await startAar(), await startAar({ data })];
  const contenders = servers.map(({ mcp }) => mcp);
  const [empty, full] = (await interleaved(contenders, scenario)) as [Figures, Figures];
  for (const server of servers) await server.stop();
  const share = full.perSecond / empty.perSecond;
  const rates = [empty, full].map(({ perSecond }) => whole(perSecond));
  rows.push(row(titleOf(scenario), ...rates, verdict(percent(share), share >= SHARE_OF_EMPTY)));
}

await report({
  growth: [
    ...header("Workload", "New store, a second", "Full store, a second", "Full against new"),
    ...rows,
    "",
    `The target is ${percent(SHARE_OF_EMPTY)}. Each of the ${whole(stored)} increments took ${verdict(`${kilobytes.toFixed(1)} KB`, kilobytes <= KB_PER_INCREMENT)} on disk, of ${KB_PER_INCREMENT} allowed. The sweeper caught up ${whole(backlogSeconds)} s after the fill. ${MACHINE}.`,
  ],
});
