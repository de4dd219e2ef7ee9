// Counts the AWS requests of a synthesised stage on moto, and rewrites the tables in docs/cost.md.
import { readFileSync, writeFileSync } from "node:fs";
import { format, resolveConfig } from "prettier";
import { functionOf, resourcesOf, synthesise } from "../infra/assembly.js";
import { PRICES, storageCost, usageOf, type Usage } from "./billing.js";
import { deploy, TEST_STAGE, type CallTool } from "./deployed/deploy.js";
import { accepting, claim, commit, resolveArguments, ROUTE } from "./deployed/workflows.js";

const DOC = "docs/cost.md";

// moto says nothing about time on AWS, so these are assumed, and the doc states them.
const BILLED_MS = { call: 20, dynamoDbRequest: 10, s3Request: 40 };
const PLATFORM_LOG_BYTES = 700;
const TRACED_SHARE = 0.05;
const SWEEPS_PER_MONTH = 730 * 60;
const TEXT = "x".repeat(500);

const assembly = await synthesise({ cost: TEST_STAGE });
const stage = assembly.stage("cost");
const deployment = await deploy(stage);
const mcp = accepting(await deployment.mcp("ada"));

async function measured<T>(action: () => Promise<T>) {
  const [requests, logs] = [deployment.requests.length, deployment.logs.length];
  const result = await action();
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
const row = (...cells: unknown[]) => `| ${cells.join(" | ")} |`;

const callRows = new Map<string, string>();
const call: CallTool = async (tool, args) => {
  const { result, usage, logBytes } = await measured(() => mcp(tool, args));
  const storage = 1e6 * storageCost(usage);
  const rest =
    1e6 *
    (PRICES.apiRequest + TRACED_SHARE * PRICES.trace + invocationCost("mcp", usage, logBytes));
  const label = `\`${tool}\`${result.replayed ? ", replayed" : ""}`;
  const { dynamoDbRequests, readUnits, writeUnits, s3Puts, s3Gets } = usage;
  const counts = [dynamoDbRequests, readUnits, writeUnits, s3Puts, s3Gets];
  callRows.set(
    label,
    row(label, ...counts, dollars(storage), dollars(rest), dollars(storage + rest)),
  );
  return result;
};

// A later call replaces the row of an earlier one, so each row shows a workspace in use.
const workspace = { workspace_id: "plan" };
const update = (revision: number) =>
  call("aar_workspace_update", {
    ...workspace,
    expected_generation: 1,
    expected_revision: revision,
    action: "set",
    key: `key-${revision}`,
    value: TEXT,
    idempotency_key: `update-${revision}`,
  });
await call("aar_workspace_open", workspace);
await call("aar_workspace_open", workspace);
for (let revision = 0; revision < 10; revision++) await update(revision);
const { operation_id, artifacts } = await update(9);
await call("aar_workspace_inspect", workspace);
await call("aar_operation_status", { operation_id });
await call("aar_artifact_resolve", resolveArguments(artifacts[0]));
const { job } = await call("aar_rlm_start", { query: TEXT, ...ROUTE, idempotency_key: "start" });
await commit(call, await claim(call, job), { outcome: "succeeded", output_text: TEXT });
await call("aar_rlm_status", { job_id: job.job_id });

await deployment.invoke("sweeper");
const { usage, logBytes } = await measured(() => deployment.invoke("sweeper"));
const monthly = (type: string, price: number) => resourcesOf(stage.service, type).length * price;
const idle = {
  [`Sweeper: ${SWEEPS_PER_MONTH.toLocaleString("en")} runs of ${usage.readUnits} read units, each traced`]:
    SWEEPS_PER_MONTH *
    (storageCost(usage) + invocationCost("sweeper", usage, logBytes) + PRICES.trace),
  Alarms: monthly("AWS::CloudWatch::Alarm", PRICES.alarmMonth),
  Dashboard: monthly("AWS::CloudWatch::Dashboard", PRICES.dashboardMonth),
};
await deployment.close();
assembly.remove();

const header = (...names: string[]) => [
  row(...names),
  row("---", ...names.slice(1).map(() => "--:")),
];
const tables = {
  calls: [
    ...header(
      "Call",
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
};
let doc = readFileSync(DOC, "utf8");
for (const [name, lines] of Object.entries(tables)) {
  const section = new RegExp(`(?<=<!-- ${name} -->)[^]*(?=<!-- /${name} -->)`);
  doc = doc.replace(section, () => `\n\n${lines.join("\n")}\n\n`);
}
writeFileSync(DOC, await format(doc, { ...(await resolveConfig(DOC)), filepath: DOC }));
console.log(`Wrote ${DOC}`);
