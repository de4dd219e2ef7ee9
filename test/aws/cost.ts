// Counts the AWS requests of a synthesised stage on moto, and rewrites the tables in docs/evidence.md.
import assert from "node:assert/strict";
import { CATALOG } from "../../shared/tools/core/catalog.js";
import { functionOf, resourcesOf, synthesise } from "../infra/assembly.js";
import { header, rewriteSections, row } from "../support/doc-tables.js";
import { PRICES, storageCost, usageOf, type Usage } from "./billing.js";
import { deploy, TEST_STAGE, type CallTool } from "./deployed/deploy.js";
import { jsonReply, listen } from "./deployed/loopback.js";
import { accepting } from "./deployed/workflows.js";
import { useEveryTool } from "./every-tool.js";

const DOC = "docs/evidence.md";

// moto says nothing about time on AWS, so these are assumed, and the doc states them.
const BILLED_MS = { call: 20, dynamoDbRequest: 10, s3Request: 40 };
const PLATFORM_LOG_BYTES = 700;
const TRACED_SHARE = 0.05;
const SWEEPS_PER_MONTH = 730 * 60;

const assembly = await synthesise({ cost: TEST_STAGE });
const stage = assembly.stage("cost");
const deployment = await deploy(stage);
const mcp = accepting(await deployment.mcp("ada"));
// No execution runs, so every request that is counted is the call's own.
const states = await listen(async () => jsonReply(200, { status: "RUNNING" }));
deployment.endpoints.states = states.url;

async function measured<T>(action: () => Promise<T>) {
  const [requests, logs] = [deployment.requests.length, deployment.logs.length];
  deployment.network.delayMs = 200;
  const result = await action();
  deployment.network.delayMs = 0;
  const logBytes = Buffer.byteLength(deployment.logs.slice(logs).join("")) + PLATFORM_LOG_BYTES;
  return { result, usage: usageOf(deployment.requests.slice(requests)), logBytes };
}

function invocationCost(name: string, usage: Usage, logBytes: number) {
  const ms =
    BILLED_MS.call +
    usage.dynamoDbRequests * BILLED_MS.dynamoDbRequest +
    (usage.s3Puts + usage.s3Gets) * BILLED_MS.s3Request;
  const gbSeconds = (functionOf(stage.service, name).MemorySize / 1024) * (ms / 1000);
  return (
    PRICES.lambdaRequest + gbSeconds * PRICES.lambdaGbSecond + (logBytes / 2 ** 30) * PRICES.logGb
  );
}

const dollars = (amount: number) => `$${amount.toFixed(2)}`;

const callRows = new Map<string, string>();
const countedAs =
  (variant?: string): CallTool =>
  async (tool, args) => {
    const { result, usage, logBytes } = await measured(() => mcp(tool, args));
    const storage = 1e6 * storageCost(usage);
    const rest =
      1e6 *
      (PRICES.apiRequest + TRACED_SHARE * PRICES.trace + invocationCost("mcp", usage, logBytes));
    const label = [`\`${tool}\``, result.replayed ? "replayed" : variant]
      .filter(Boolean)
      .join(", ");
    const { roundTrips, dynamoDbRequests, readUnits, writeUnits, s3Puts, s3Gets } = usage;
    const counts = [roundTrips, dynamoDbRequests, readUnits, writeUnits, s3Puts, s3Gets];
    callRows.set(
      label,
      row(label, ...counts, dollars(storage), dollars(rest), dollars(storage + rest)),
    );
    return result;
  };

await deployment.invoke("sweeper");
const { usage, logBytes } = await measured(() => deployment.invoke("sweeper"));

await useEveryTool(mcp, countedAs);
const uncounted = CATALOG.map(({ name }) => name).filter((name) => !callRows.has(`\`${name}\``));
assert.deepEqual(uncounted, []);

const monthly = (type: string, price: number) => resourcesOf(stage.service, type).length * price;
const idle = {
  [`Sweeper: ${SWEEPS_PER_MONTH.toLocaleString("en")} runs of ${usage.readUnits} read units, each traced`]:
    SWEEPS_PER_MONTH *
    (storageCost(usage) + invocationCost("sweeper", usage, logBytes) + PRICES.trace),
  Alarms: monthly("AWS::CloudWatch::Alarm", PRICES.alarmMonth),
  Dashboard: monthly("AWS::CloudWatch::Dashboard", PRICES.dashboardMonth),
};
states.close();
await deployment.close();
assembly.remove();

await rewriteSections(DOC, {
  calls: [
    ...header(
      "Call",
      "Round trips",
      "DynamoDB requests",
      "Read units",
      "Write units",
      "S3 PUT",
      "S3 GET",
      "Storage requests",
      "The rest",
      "Total",
    ),
    ...callRows.values(),
  ],
  idle: [
    ...header("Item", "A month"),
    ...Object.entries(idle).map(([item, cost]) => row(item, dollars(cost))),
    row("**Total**", dollars(Object.values(idle).reduce((total, cost) => total + cost))),
  ],
});
