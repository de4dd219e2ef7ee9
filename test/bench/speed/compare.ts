// AAR, the floor and Restate, side by side. run.ts starts this inside a network namespace.
import { writeFileSync } from "node:fs";
import { header, row } from "../../support/doc-tables.js";
import { startAar } from "./aar.js";
import { barChart } from "./chart.js";
import { interleaved, SCENARIOS, titleOf, type Figures } from "./load.js";
import { startFloor, startRestate } from "./peers.js";
import { MACHINE, percent, report, verdict, whole } from "./report.js";

const TIMES_RESTATE = 3;
const SHARE_OF_FLOOR = 0.5;

// Each way into AAR has a server and a store of its own, as each peer has.
const contenders = [
  (await startAar()).mcp,
  await startRestate(),
  (await startAar()).rest,
  await startFloor(),
];
const results = [];
for (const scenario of SCENARIOS) {
  console.log(`${titleOf(scenario)}...`);
  results.push({ title: titleOf(scenario), figures: await interleaved(contenders, scenario) });
}

function targetRow(title: string, figures: Figures[]) {
  const [mcp, restate, rest, floor] = figures as [Figures, Figures, Figures, Figures];
  const [times, share] = [mcp.perSecond / restate.perSecond, rest.perSecond / floor.perSecond];
  return row(
    title,
    verdict(`${Math.floor(2 * times) / 2} times`, times >= TIMES_RESTATE),
    verdict(percent(mcp.p99Ms / restate.p99Ms), mcp.p99Ms < restate.p99Ms),
    verdict(percent(share), share >= SHARE_OF_FLOOR),
  );
}

function figureRow(title: string, { name, perSecond, rounds, p50Ms, p99Ms, cpuMs }: Figures) {
  const range = `${whole(Math.min(...rounds))} to ${whole(Math.max(...rounds))}`;
  const times = [p50Ms, p99Ms, cpuMs].map((ms) => ms.toFixed(2));
  return row(title, name, whole(perSecond), range, ...times);
}

writeFileSync("docs/speed.svg", barChart(results));
await report({
  targets: [
    ...header(
      "Workload",
      "MCP against Restate",
      "MCP's p99 against Restate's",
      "REST against the floor",
    ),
    row("Target", `${TIMES_RESTATE} times`, "Under 100%", percent(SHARE_OF_FLOOR)),
    ...results.map(({ title, figures }) => targetRow(title, figures)),
  ],
  figures: [
    ...header("Workload", "Server", "A second", "Range", "p50, ms", "p99, ms", "CPU, ms"),
    ...results.flatMap(({ title, figures }) =>
      figures.map((each, index) => figureRow(index === 0 ? title : "", each)),
    ),
    "",
    `${MACHINE}.`,
  ],
});
