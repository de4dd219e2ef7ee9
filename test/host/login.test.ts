import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { runAar, serveAar, spawnAar, type ServedAar } from "../support/aar-process.js";
import { listenOnLoopback } from "../support/loopback-server.js";
import { signInAs, startOidcIssuer } from "../support/oidc-issuer.js";
import { openTestStorage, type TestStorage } from "../support/storage.js";
import { eventually, linesOf, ROUTE, scratchFolder } from "./work-support.js";

const TOKEN_SECONDS = 4;
const MACHINE = { AAR_CLIENT_ID: "nightly", AAR_CLIENT_SECRET: "a secret for tests" };

let issuer: Awaited<ReturnType<typeof startOidcIssuer>>;
let storage: TestStorage;
let server: ServedAar;
const grants: string[] = [];

beforeAll(async () => {
  storage = await openTestStorage();
  issuer = await startOidcIssuer(
    [
      {
        client_id: MACHINE.AAR_CLIENT_ID,
        client_secret: MACHINE.AAR_CLIENT_SECRET,
        grant_types: ["client_credentials"],
        response_types: [],
      },
      {
        client_id: "registered",
        application_type: "native",
        token_endpoint_auth_method: "none",
        grant_types: ["authorization_code", "refresh_token"],
        redirect_uris: ["http://localhost:8976/callback"],
      },
    ],
    TOKEN_SECONDS,
  );
  issuer.provider.on("grant.success", ({ oidc }) => grants.push(String(oidc.params?.grant_type)));
  server = await serveAar(storage.serve, ["--issuer", issuer.url, "--machine-client", "nightly=n"]);
});
afterAll(async () => {
  await server.stop();
  await Promise.all([issuer.close(), storage.close()]);
});

function newUser() {
  const home = scratchFolder();
  const env = { AAR_HOME: home };
  async function beginLogin(...flags: string[]) {
    const login = spawnAar(["login", server.mcpUrl, "--no-browser", ...flags], { env });
    onTestFinished(() => void login.child.kill());
    const address = await eventually(() => / (http\S+)\n/.exec(login.output.stderr)?.[1]);
    return { ...login, address: new URL(address!) };
  }
  return {
    home,
    env,
    saved: join(home, "sign-in.json"),
    aar: (...args: string[]) => runAar(args, { env }),
    beginLogin,
    async login(name: string, ...flags: string[]) {
      const { address, ended } = await beginLogin(...flags);
      expect(address.searchParams.get("code_challenge_method")).toBe("S256");
      await fetch(await signInAs(name, address));
      return ended;
    },
  };
}

test("after aar login, two workers go on across the expiry of their token", async () => {
  const { home, env, saved, aar, login } = newUser();
  expect(await login("first")).toMatchObject({ code: 0 });
  expect(statSync(saved).mode & 0o777).toBe(0o600);
  for (const query of ["a", "b"]) {
    await aar("call", "aar_rlm_start", JSON.stringify({ ...ROUTE, query, idempotency_key: query }));
  }
  const exec = `cd ${home}; echo run >> runs; until [ -e go ]; do sleep 0.05; done; cat`;
  const workers = [1, 2].map(() => runAar(["work", "--until-idle", "--exec", exec], { env }));
  await eventually(() => linesOf(join(home, "runs")).length === 2);

  const { accessToken } = JSON.parse(readFileSync(saved, "utf8")).sessions[server.url];
  const headers = { authorization: `Bearer ${accessToken}` };
  await eventually(async () => (await fetch(server.mcpUrl, { headers })).status === 401);
  grants.length = 0;
  // Both now need a new token at once, and this issuer revokes a refresh token that comes twice.
  writeFileSync(join(home, "go"), "");
  for (const { code, stdout, stderr } of await Promise.all(workers)) {
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^1 succeeded/)]);
    expect(stderr).toContain(`Using ${server.url} as first.`);
  }
  expect(grants).toContain("refresh_token");
  const { stdout } = await aar("job", "list", "--phase", "succeeded", "--json");
  expect(JSON.parse(stdout)).toHaveLength(2);
});

test("aar logout revokes the sign-in, and commands go back to the local store", async () => {
  const { home, saved, aar, login } = newUser();
  expect((await login("second", "--client-id", "registered", "--port", "0")).code).toBe(0);
  const copy = JSON.parse(readFileSync(saved, "utf8"));
  expect(await aar("logout")).toMatchObject({ code: 0, stderr: "" });
  expect(readFileSync(saved, "utf8")).not.toContain("Token");
  const [local, remote] = await Promise.all([
    aar("job", "list"),
    aar("job", "list", "--url", server.url),
  ]);
  expect(local.stderr).toBe(`Using ${home}.\n`);
  expect(remote.stderr).toContain(`aar login ${server.url}`);

  copy.sessions[server.url].renewAt = 0;
  writeFileSync(saved, JSON.stringify(copy));
  const { code, stderr } = await aar("job", "list");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/invalid_grant.*aar login/)]);
});

test("a redirect with another state is ignored, and a denial saves nothing", async () => {
  const { saved, beginLogin } = newUser();
  const { address, ended } = await beginLogin();
  const { redirect_uri: back, state } = Object.fromEntries(address.searchParams);
  expect((await fetch(`${back}?code=x&state=other`)).status).toBe(400);
  await fetch(`${back}?error=access_denied&state=${state}&iss=${issuer.url}`);
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("access_denied") });
  expect(() => statSync(saved)).toThrow("ENOENT");
});

test("a machine signs in from the environment, and its secrets go nowhere else", async () => {
  const env = { ...newUser().env, ...MACHINE, AAR_URL: server.mcpUrl };
  const seen: unknown[] = [];
  const other = await listenOnLoopback((request, response) => {
    seen.push([request.method, request.headers.authorization]);
    response.writeHead(404).end();
  });
  const [asked, wrong] = await Promise.all([
    runAar(["ask", "q", "--exec", 'echo "secret=$AAR_CLIENT_SECRET"'], { env }),
    runAar(["job", "list"], { env: { ...env, AAR_CLIENT_SECRET: "wrong" } }),
    runAar(["job", "list", "--url", other.url], { env }),
  ]).finally(other.close);
  expect(asked).toMatchObject({ code: 0, stdout: "secret=\n" });
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining("invalid_client") });
  expect(seen).toEqual([["POST", undefined]]);
});
