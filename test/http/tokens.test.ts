import { SignJWT, UnsecuredJWT } from "jose";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { openEdge, PUBLIC_URL } from "../support/http-edge.js";
import { startTokenIssuer } from "../support/token-issuer.js";

const aud = `${PUBLIC_URL}/mcp`;
const GOOD = { aud, scope: "aar:workspace aar:rlm" };
const METADATA = `resource_metadata="${PUBLIC_URL}/.well-known/oauth-protected-resource/mcp"`;
const seconds = (fromNow: number) => Math.floor(Date.now() / 1000) + fromNow;

let issuer: Awaited<ReturnType<typeof startTokenIssuer>>;
beforeEach(async () => void (issuer = await startTokenIssuer()));
afterEach(async () => {
  vi.useRealTimers();
  await issuer.close();
});

async function securedEdge(auth = {}) {
  const edge = await openEdge({ auth: { issuer: issuer.url, ...auth } });
  const openWith = (token: string) => edge.rest("aar_workspace_open", { workspace_id: "w" }, token);
  const open = async (claims: Record<string, unknown>) => openWith(await issuer.sign(claims));
  return { ...edge, openWith, open };
}

describe("H2: a token is refused", () => {
  test.each([
    ["when it has expired", { exp: seconds(-5) }],
    ["with no expiry", { exp: undefined }],
    ["before its time", { nbf: seconds(1800) }],
    ["with no subject", { sub: undefined }],
    ["with an empty subject", { sub: "" }],
    ["with no audience", { aud: undefined }],
    ["for another audience", { aud: `${aud}/` }],
    ["from another issuer", { iss: "https://other.example" }],
    ["when it is an ID token", { token_use: "id" }],
  ])("%s", async (_case, change) => {
    const { open } = await securedEdge();
    expect((await open(GOOD)).statusCode).toBe(200);
    const answer = await open({ ...GOOD, ...change });
    expect(answer.statusCode).toBe(401);
    expect(answer.headers["www-authenticate"]).toContain('error="invalid_token"');
  });

  test("when it is unsigned, signed with HS256 or an unknown key, or no JWT", async () => {
    const { openWith, logs } = await securedEdge();
    const claims = { ...GOOD, iss: issuer.url, sub: "user-1", exp: seconds(600) };
    const hs256 = await new SignJWT(claims)
      .setProtectedHeader({ alg: "HS256", kid: issuer.publicJwk().kid })
      .sign(Buffer.from(JSON.stringify(issuer.publicJwk())));
    const byWithdrawnKey = await issuer.sign(GOOD);
    await issuer.rotate("RS256");
    for (const token of [new UnsecuredJWT(claims).encode(), hs256, byWithdrawnKey, "opaque"]) {
      expect((await openWith(token)).statusCode).toBe(401);
      expect(JSON.stringify(logs)).not.toContain(token);
    }
  });

  test("once it expires, even if it has just been accepted", async () => {
    const { openWith } = await securedEdge();
    vi.setSystemTime(Date.now());
    const token = await issuer.sign({ ...GOOD, exp: seconds(5) });
    expect((await openWith(token)).statusCode).toBe(200);
    vi.setSystemTime(Date.now() + 5000);
    expect((await openWith(token)).statusCode).toBe(401);
  });
});

test("H2: keys rotate without a restart", async () => {
  const { open } = await securedEdge();
  expect((await open(GOOD)).statusCode).toBe(200);
  await issuer.rotate();
  vi.setSystemTime(Date.now() + 6000);
  expect((await open(GOOD)).statusCode).toBe(200);
});

test("H2: an issuer may publish only RFC 8414 metadata", async () => {
  issuer.state.metadataPath = "/.well-known/oauth-authorization-server";
  expect((await (await securedEdge()).open(GOOD)).statusCode).toBe(200);
});

test.each(["GET", "POST", "DELETE", "OPTIONS"])(
  "H3: %s with no token gives 401",
  async (method) => {
    const { send } = await securedEdge();
    for (const path of ["/mcp", "/v1/tools/aar_public_capabilities"]) {
      expect(await send(path, { method })).toMatchObject({
        statusCode: 401,
        headers: { "www-authenticate": `Bearer scope="aar:workspace aar:rlm", ${METADATA}` },
      });
    }
  },
);

test("H3: GET /mcp with a token gives 405", async () => {
  const { get } = await securedEdge();
  expect((await get("/mcp", { token: await issuer.sign(GOOD) })).statusCode).toBe(405);
});

test("H3: a missing scope gives 403 and names the scope, whatever Mcp-Name says", async () => {
  const { rest, rpc } = await securedEdge();
  const token = await issuer.sign({ aud, scope: "aar:workspace other/aar:rlm" });
  const status = { name: "aar_rlm_status", arguments: { job_id: "j" } };
  for (const answer of [
    await rest(status.name, status.arguments, token),
    await rpc("tools/call", status, { token, version: "2026-07-28" }),
    await rpc("tools/call", status, { token, headers: { "mcp-name": "aar_workspace_open" } }),
  ]) {
    expect(answer.statusCode).toBe(403);
    expect(answer.headers["www-authenticate"]).toMatch(/"insufficient_scope".* scope="aar:rlm", /);
  }
});

test("a data route needs both scopes, and is no MCP tool", async () => {
  const { send, rpc } = await securedEdge();
  const body = { action: "status" };
  const status = async (scope: string) =>
    (await send("/v1/data/erase", { body, token: await issuer.sign({ aud, scope }) })).statusCode;
  const scopes = ["aar:workspace", "aar:rlm", "aar:workspace aar:rlm"];
  expect(await Promise.all(scopes.map(status))).toEqual([403, 403, 200]);
  const token = await issuer.sign({ aud, scope: scopes[2] });
  const overMcp = await rpc("tools/call", { name: "aar_data_erase", arguments: body }, { token });
  expect(overMcp.body).not.toContain("erasing_since");
  expect((await send("/v1/tools/aar_data_erase", { body, token })).statusCode).toBe(404);
});

test("capabilities needs no scope, and resolving an artifact either one", async () => {
  const { rest } = await securedEdge();
  const status = async (tool: string, scope: string) =>
    (await rest(tool, {}, await issuer.sign({ aud, scope }))).statusCode;
  expect(await status("aar_public_capabilities", "")).toBe(200);
  expect(await status("aar_artifact_resolve", "")).toBe(403);
  expect(await status("aar_artifact_resolve", "aar:rlm")).toBe(400);
  expect(await status("aar_artifact_resolve", "aar:workspace")).toBe(400);
});

test("H3: an unreachable issuer gives 503, until it is back", async () => {
  const { open } = await securedEdge();
  issuer.state.down = true;
  expect((await open(GOOD)).statusCode).toBe(503);
  issuer.state.down = false;
  expect((await open(GOOD)).statusCode).toBe(200);
});

test("H3: in an outage known keys still serve, and an unknown one gives 503", async () => {
  const { open, openWith } = await securedEdge();
  await open(GOOD);
  const byKnownKey = await issuer.sign({ ...GOOD, sub: "user-2" });
  issuer.state.down = true;
  await issuer.rotate();
  vi.setSystemTime(Date.now() + 6000);
  expect((await open(GOOD)).statusCode).toBe(503);
  expect((await openWith(byKnownKey)).statusCode).toBe(200);
});

const MACHINE = { machineClients: { app: "user-1" } };

test.each([
  [
    "Cognito",
    {},
    { aud, token_use: "access", client_id: "c", scope: `openid ${aud}/aar:workspace` },
  ],
  [
    "Auth0",
    {},
    { aud: [aud, "https://t.example/userinfo"], azp: "c", scope: "openid aar:workspace" },
  ],
  [
    "Okta",
    { audiences: ["api://default"] },
    { aud: "api://default", cid: "c", scp: ["aar:workspace"] },
  ],
  [
    "Entra",
    { audiences: ["6e74"], scopePrefix: "api://6e74/" },
    { aud: "6e74", scp: "aar:rlm aar:workspace" },
  ],
  [
    "Keycloak",
    {},
    { aud: [aud, "account"], typ: "Bearer", azp: "c", scope: "email aar:workspace" },
  ],
  ["a Cognito machine", MACHINE, { sub: "app", client_id: "app", scope: `${aud}/aar:workspace` }],
  ["an Auth0 machine", MACHINE, { sub: "app@clients", aud, azp: "app", scope: "aar:workspace" }],
  ["an Okta machine", MACHINE, { sub: "app", aud, cid: "app", scp: ["aar:workspace"] }],
  ["an Entra machine", MACHINE, { sub: "0b1d", aud, azp: "app", roles: ["aar:workspace"] }],
])("H2: a token shaped as for %s reaches its tenant", async (_issuer, auth: any, claims) => {
  const { open } = await securedEdge(auth);
  await open({ ...GOOD, aud: auth.audiences ?? aud });
  expect(await open(claims)).toMatchObject({ statusCode: 200, json: { created: false } });
});

test("only a listed machine may lack an audience or use roles, and none may have a wrong one", async () => {
  const { open } = await securedEdge(MACHINE);
  expect((await open({ scope: GOOD.scope, client_id: "constructor" })).statusCode).toBe(401);
  expect((await open({ ...GOOD, aud: "other", client_id: "app" })).statusCode).toBe(401);
  expect((await open({ aud, roles: ["aar:workspace"] })).statusCode).toBe(403);
});

test("a tenant claim lets a team share a tenant, and a token without it is refused", async () => {
  const { open } = await securedEdge({ tenantClaim: "org_id" });
  expect((await open({ ...GOOD, sub: "a", org_id: "one" })).json.created).toBe(true);
  expect((await open({ ...GOOD, sub: "b", org_id: "one" })).json.created).toBe(false);
  expect((await open({ ...GOOD, sub: "a", org_id: "two" })).json.created).toBe(true);
  expect((await open(GOOD)).statusCode).toBe(401);
  expect((await open({ ...GOOD, org_id: ["one", "two"] })).statusCode).toBe(401);
});

test("challenges and listed tools name scopes as the issuer knows them", async () => {
  const advertisedScopes = ["offline_access", "api://x/aar:workspace"];
  const { open, send, rpc } = await securedEdge({ advertisedScopes });
  expect((await send("/mcp")).headers["www-authenticate"]).toContain(advertisedScopes.join(" "));
  expect((await open({ aud })).headers["www-authenticate"]).toContain(
    'scope="api://x/aar:workspace"',
  );
  const { tools } = (await rpc("tools/list", {}, { token: await issuer.sign(GOOD) })).json.result;
  expect(tools[1].securitySchemes).toEqual([{ type: "oauth2", scopes: ["api://x/aar:workspace"] }]);
});
