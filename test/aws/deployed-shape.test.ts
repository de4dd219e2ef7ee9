import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { functionOf, propertiesOf, statementsOf, synthesise } from "../infra/assembly.js";
import type { Assembly, Template } from "../infra/assembly.js";
import { deploy, TEST_STAGE, type Deployment } from "./deployed/deploy.js";
import { upkeepWorkflow } from "./deployed/upkeep-workflow.js";
import { jobWorkflow, workspaceWorkflow } from "./deployed/workflows.js";

let assembly: Assembly;
let deployment: Deployment;
beforeAll(async () => {
  assembly = await synthesise({ test: { ...TEST_STAGE, limits: { keys_per_workspace: 7 } } });
});
afterEach(() => deployment.close());
afterAll(() => assembly.remove());

async function deployWith(change: (service: Template) => void = () => {}) {
  const stage = assembly.stage("test");
  change(stage.service);
  deployment = await deploy(stage);
  return stage;
}

describe.each(["mcp", "rest"] as const)("over %s", (transport) => {
  test("the workflows run within the functions' policies", async () => {
    await deployWith();
    const call = await deployment[transport]("ada");
    await workspaceWorkflow(call);
    await jobWorkflow(call);
    await upkeepWorkflow(call);
    expect((await call("aar_public_capabilities")).limits.keys_per_workspace).toBe(7);
    const other = await deployment[transport]("grace");
    expect((await other("aar_workspace_inspect", { workspace_id: "Q3 plan" })).values).toBeNull();
    await deployment.invoke("sweeper");

    expect(deployment.denials).toEqual([]);
    const callers = new Set(deployment.requests.map(({ caller }) => caller));
    expect(callers).toContain("sweeper");
    expect(callers).toContain(transport === "mcp" ? "mcp" : "tool-rlm-commit-model-call");
    expect(deployment.logs.join("")).not.toMatch(/private|Q3 plan|eyJ/);
  });
});

test("the functions publish the metrics that the dashboard and alarms read", async () => {
  const { service } = await deployWith();
  const call = await deployment.mcp("ada");
  await workspaceWorkflow(call);
  await jobWorkflow(call);
  const records = deployment.logs.map((line) => JSON.parse(line)).filter(({ _aws }) => _aws);
  const total = (name: string) => records.reduce((sum, record) => sum + (record[name] ?? 0), 0);
  const names = ["Calls", "Replays", "Conflicts", "Refusals", "UnknownModelCalls", "Faults"];
  expect(names.map(total)).toEqual([18, 1, 1, 1, 1, 0]);
  const refusal = records.find(({ Refusals }) => Refusals);
  expect(refusal).toMatchObject({ service: "test", code: "STALE_RUNTIME_STATE" });

  const [{ Namespace, Dimensions }] = records[0]._aws.CloudWatchMetrics;
  expect(Dimensions).toEqual([["service"]]);
  expect(propertiesOf(service, "AWS::CloudWatch::Alarm")).toContainEqual(
    expect.objectContaining({
      Namespace,
      MetricName: "Faults",
      Dimensions: [{ Name: "service", Value: "test" }],
    }),
  );
});

test("a client finds the user pool, its scopes and the app clients from the URL alone", async () => {
  await deployWith();
  const resource = deployment.output("McpUrl");
  const challenge = await fetch(resource);
  expect(challenge.status).toBe(401);
  const named = /resource_metadata="(.+)"/.exec(challenge.headers.get("www-authenticate") ?? "");
  for (const url of [named?.[1] ?? "", `${deployment.url}/.well-known/oauth-protected-resource`]) {
    expect(await (await fetch(url)).json()).toMatchObject({
      resource,
      authorization_servers: [deployment.issuer],
      scopes_supported: [`${resource}/aar:workspace`, `${resource}/aar:rlm`],
      aar_client_ids: {
        cli: deployment.output("CliClientId"),
        console: deployment.output("ConsoleClientId"),
      },
    });
  }
  const statuses = {
    "/healthz": 200,
    "/v1/openapi.json": 200,
    "/mcp/": 401,
    "/v1/tools/none": 404,
  };
  for (const [path, status] of Object.entries(statuses)) {
    expect([path, (await fetch(deployment.url + path)).status]).toEqual([path, status]);
  }
  expect(deployment.requests).toEqual([]);
});

test("the console is served, small, and may reach only the API and the user pool's tokens", async () => {
  await deployWith();
  const url = deployment.output("ConsoleUrl");
  const response = await fetch(url);
  const page = await response.text();
  expect([response.status, response.headers.get("content-encoding")]).toEqual([200, "gzip"]);
  expect(gzipSync(page).length).toBeLessThan(100_000);

  const script = /<script type="module">([^]*)<\/script>/.exec(page)![1]!;
  expect(script).toContain("Needs attention");
  expect(response.headers.get("content-security-policy")!.split("; ")).toEqual(
    expect.arrayContaining([
      `script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'`,
      `connect-src 'self' ${new URL(deployment.issuer).origin}`,
    ]),
  );
  expect(JSON.parse(decodeURIComponent(/data-access="(.*?)"/.exec(page)![1]!))).toMatchObject({
    clientId: deployment.output("ConsoleClientId"),
    redirectUrl: url,
    resource: deployment.output("McpUrl"),
  });
  expect(deployment.requests).toEqual([]);
});

describe("the workflow fails", () => {
  test.each([
    ["tool-workspace-update", "s3:PutObject"],
    ["tool-workspace-open", "dynamodb:PutItem"],
    ["tool-workspace-inspect", "dynamodb:BatchGetItem"],
    ["tool-artifact-resolve", "s3:GetObject"],
  ])("when %s loses %s", async (name, action) => {
    await deployWith((service) => {
      for (const statement of statementsOf(service, name)) {
        statement.Action = [statement.Action].flat().filter((granted) => granted !== action);
      }
    });
    await expect(workspaceWorkflow(await deployment.rest("ada"))).rejects.toThrow(
      "STORAGE_UNAVAILABLE",
    );
    expect(deployment.denials[0]).toMatchObject({ caller: name, action });
  });

  test("when a function loses any one of its environment variables", async () => {
    const variablesOf = (service: Template) =>
      functionOf(service, "tool-workspace-open").Environment.Variables;
    const names = Object.keys(variablesOf(assembly.stage("test").service));
    expect(names).toContain("AAR_STATE_TABLE");
    for (const name of names) {
      await deployWith((service) => delete variablesOf(service)[name]);
      await expect(workspaceWorkflow(await deployment.rest("ada"))).rejects.toThrow(name);
      await deployment.close();
    }
  });
});
