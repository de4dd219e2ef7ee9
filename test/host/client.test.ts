import { mkdtemp, rm } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { build } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import { connect, openLocal, type HttpClientOptions } from "../../host/index.js";
import { failure } from "../../shared/domain/failure.js";
import { setKey } from "../support/http-edge.js";
import { listenOnLoopback } from "../support/loopback-server.js";
import { runJobWorkflow, runWorkspaceWorkflow } from "../support/client-workflows.js";

type Reply = (response: ServerResponse) => unknown;

const reply =
  (status: number, body: unknown): Reply =>
  (response) =>
    response.writeHead(status).end(JSON.stringify(body));
const reset: Reply = (response) => response.destroy();
const success = reply(200, { failure: null });
const outage = reply(503, { failure: failure("STORAGE_UNAVAILABLE", "Down.") });

async function scripted(replies: Reply[], options: Partial<HttpClientOptions> = {}) {
  const requests: { path?: string; token?: string; body: string }[] = [];
  const { url, close } = await listenOnLoopback(async (request, response) => {
    const body = await text(request);
    requests.push({ path: request.url, token: request.headers.authorization, body });
    replies[requests.length - 1]!(response);
  });
  onTestFinished(close);
  const client = connect({ url: `${url}/mcp/`, firstDelayMs: 1, ...options });
  const update = (value: unknown = 1, signal?: AbortSignal) =>
    client.call("aar_workspace_update", setKey(value), { signal });
  return { update, requests };
}

test("transport faults are retried with the very same request", async () => {
  const cutShort: Reply = (response) => response.write("{", () => response.destroy());
  const { update, requests } = await scripted([
    reset,
    cutShort,
    reply(429, {}),
    reply(502, "x"),
    outage,
    success,
  ]);
  expect(await update()).toEqual({ failure: null });
  const sent = { path: "/v1/tools/aar_workspace_update", body: JSON.stringify(setKey(1)) };
  expect(requests).toEqual(Array(6).fill(sent));
});

test("a refusal is returned and a bad request thrown, each after one attempt", async () => {
  const stale = { failure: failure("STALE_RUNTIME_STATE", "Stale.") };
  const bad = { error: "invalid_arguments", error_description: "key: missing" };
  const { update, requests } = await scripted([reply(409, stale), reply(400, bad)]);
  expect(await update()).toEqual(stale);
  await expect(update()).rejects.toMatchObject({ code: bad.error, message: bad.error_description });
  expect(requests).toHaveLength(2);
});

test("when the attempts run out, the last fault is reported", async () => {
  const { update } = await scripted([reset, outage, outage, reset], { maxAttempts: 2 });
  expect((await update()).failure?.code).toBe("STORAGE_UNAVAILABLE");
  await expect(update()).rejects.toMatchObject({ code: "unreachable", facts: { retryable: true } });
});

test("an abort ends the retries", async () => {
  const controller = new AbortController();
  const { update, requests } = await scripted([() => controller.abort(new Error("stop"))]);
  await expect(update(1, controller.signal)).rejects.toThrow("stop");
  expect(requests).toHaveLength(1);
});

test("a rejected token is renewed once", async () => {
  const refused = reply(401, { error: "invalid_token" });
  const { update, requests } = await scripted([refused, success, refused, refused], {
    token: async ({ rejected }) => (rejected ? "new" : "old"),
  });
  await update();
  await expect(update()).rejects.toMatchObject({ code: "invalid_token" });
  expect(requests.map(({ token }) => token).join()).toBe(
    "Bearer old,Bearer new,Bearer old,Bearer new",
  );
});

test("a token never travels over plain http beyond loopback", async () => {
  const fetch = vi.spyOn(globalThis, "fetch").mockRejectedValue(new Error("not sent"));
  onTestFinished(() => fetch.mockRestore());
  const client = connect({ url: "http://aar.example", token: () => "t", maxAttempts: 1 });
  await expect(client.call("aar_public_capabilities", {})).rejects.toThrow("https");
  expect(fetch).not.toHaveBeenCalled();
});

test.each([[Infinity], [{ deep: [NaN] }], [[undefined]], [1n], [new Map([[1, 2]])]])(
  "F10: the client refuses %o rather than change it",
  async (value) => {
    const { update, requests } = await scripted([success]);
    await expect(update(value)).rejects.toMatchObject({ code: "invalid_arguments" });
    expect(requests).toEqual([]);
  },
);

test("the in-process client runs both workflows, and finishes its calls before it closes", async () => {
  const data = await mkdtemp(join(tmpdir(), "aar-client-"));
  onTestFinished(() => rm(data, { recursive: true }));
  const client = await openLocal({ data });
  await runWorkspaceWorkflow(client.call as any, "plan");
  await runJobWorkflow(client.call as any, "jobs");
  await expect(client.call("aar_workspace_open", {} as any)).rejects.toThrow("workspace_id");

  const inFlight = client.call("aar_workspace_open", { workspace_id: "last" });
  await client.close();
  expect((await inFlight).created).toBe(true);
  await expect(client.call("aar_public_capabilities", {})).rejects.toThrow("closed");
});

test("the HTTP client bundles for a browser, with no dependency", async () => {
  const { metafile } = await build({
    entryPoints: ["host/client/index.ts"],
    platform: "browser",
    bundle: true,
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter((path) => path.includes("node_modules"))).toEqual([]);
});
