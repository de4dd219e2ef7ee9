// Whether the heap of `aar serve` grows under ten minutes of both workloads, over MCP and REST.
import { header, row } from "../../support/doc-tables.js";
import { startAar } from "./aar.js";
import { callersOf, drive } from "./load.js";
import { MACHINE, report, verdict, whole } from "./report.js";

const MINUTES = 10;
const WARM_UP_MS = 30_000;
/** Compiled code comes and goes, by about this much. */
const TOLERANCE_BYTES = 1e6;

const aar = await startAar({ probed: true });
const groups = [aar.mcp, aar.rest].flatMap((contender) => [
  callersOf(contender, { workload: "increment", callers: 8 }),
  callersOf(contender, { workload: "job", callers: 8 }),
]);
const callers = (await Promise.all(groups)).flat();
await drive(callers, WARM_UP_MS);

async function liveBytes(): Promise<number> {
  await aar.inspect("HeapProfiler.collectGarbage");
  return (await aar.inspect("Runtime.getHeapUsage")).usedSize;
}

const megabytes = (bytes: number) => (bytes / 1e6).toFixed(1);
const heaps = [await liveBytes()];
let operations = 0;
for (let minute = 1; minute <= MINUTES; minute++) {
  operations += (await drive(callers, 60_000)).latenciesMs.length;
  heaps.push(await liveBytes());
  console.log(`Minute ${minute}: ${whole(operations)} operations, ${megabytes(heaps.at(-1)!)} MB`);
}

const growth = heaps.at(-1)! - heaps[0]!;
await report({
  soak: [
    ...header("Minute", ...heaps.map((_, minute) => `${minute}`)),
    row("Heap, MB", ...heaps.map(megabytes)),
    "",
    `Over ${whole(operations)} increments and jobs, the heap changed by ${verdict(`${megabytes(growth)} MB`, growth < TOLERANCE_BYTES)}. The check allows ${megabytes(TOLERANCE_BYTES)} MB. ${MACHINE}.`,
  ],
});
