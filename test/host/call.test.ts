import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runAar, serveAar } from "../support/aar-process.js";
import { openTestStorage, type TestStorage } from "../support/storage.js";

let storage: TestStorage;
beforeAll(async () => void (storage = await openTestStorage()));
afterAll(() => storage.close());

const call = (args: string[], input?: string | Buffer) =>
  runAar(["call", ...args, ...storage.serve.args], { input });

test("a call needs no server, and a server then finds its work", async () => {
  const open = ["aar_workspace_open", '{"workspace_id":"Q3 plan"}'];
  const local = await call(open);
  expect([local.code, local.stderr, JSON.parse(local.stdout).created]).toEqual([0, "", true]);

  const server = await serveAar(storage.serve);
  const remote = await runAar(["call", ...open, "--url", server.mcpUrl]);
  await server.stop();
  expect([remote.code, JSON.parse(remote.stdout).created]).toEqual([0, false]);
});

test("by default the data is in the user's data folder", async () => {
  const home = join(storage.serve.args[1]!, "home");
  const env = {
    AAR_HOME: "",
    XDG_CONFIG_HOME: home,
    APPDATA: home,
    HOME: home,
    XDG_DATA_HOME: home,
    LOCALAPPDATA: home,
  };
  expect((await runAar(["call", "aar_public_capabilities"], { env })).code).toBe(0);
  expect((await readdir(home, { recursive: true })).join()).toContain("aar.mdb");
});

test("a refusal is printed, with exit code 2", async () => {
  const { code, stdout } = await call(["aar_rlm_status", '{"job_id":"none"}']);
  expect([code, JSON.parse(stdout).failure.code]).toEqual([2, "RLM_JOB_NOT_FOUND"]);
});

test("arguments can come from a file as Windows saves it", async () => {
  const { stdout } = await call(["aar_workspace_open", "-"], '\uFEFF{\r\n"workspace_id":"é"}\r\n');
  expect(JSON.parse(stdout).handle.workspace_id).toBe("é");
});

test.each([
  [["aar_nothing"], "aar_nothing"],
  [["aar_workspace_open"], "workspace_id"],
  [["aar_workspace_open", "{workspace_id: 1}"], "not JSON"],
  [["aar_workspace_update", '{"value":1e999}'], "Infinity"],
  [["aar_workspace_open", "--url", "nowhere"], "cannot be used with"],
])("%j gives one line and exit code 1", async (args, cause) => {
  const { code, stdout, stderr } = await call(args);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(cause)]);
});
