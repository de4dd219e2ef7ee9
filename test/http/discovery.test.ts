import { expect, test } from "vitest";
import { openEdge, PUBLIC_URL } from "../support/http-edge.js";

const METADATA = "/.well-known/oauth-protected-resource";
const CHALLENGE = "/.well-known/openai-apps-challenge";
const issuer = `${PUBLIC_URL}/issuer/`;

test.each([METADATA, `${METADATA}/mcp`])("H4: %s describes the resource", async (path) => {
  const { get } = await openEdge({ auth: { issuer } });
  expect((await get(path)).json).toEqual({
    resource: `${PUBLIC_URL}/mcp`,
    authorization_servers: [issuer],
    scopes_supported: ["aar:workspace", "aar:rlm"],
    bearer_methods_supported: ["header"],
    resource_name: "Adaptive Agent Runtime",
  });
});

test("H4: the metadata has the documentation, and scopes as the issuer knows them", async () => {
  const documentationUrl = "https://docs.example/aar";
  const auth = { issuer, scopePrefix: "api://aar/", clientIds: { cli: "abc" } };
  expect((await (await openEdge({ auth, documentationUrl })).get(METADATA)).json).toMatchObject({
    resource_documentation: documentationUrl,
    scopes_supported: ["api://aar/aar:workspace", "api://aar/aar:rlm"],
    aar_client_ids: { cli: "abc" },
  });
});

test("with no issuer there is no metadata, so no client tries to sign in", async () => {
  expect((await (await openEdge()).get(METADATA)).statusCode).toBe(404);
});

test("H5: health and the configured challenge need no token", async () => {
  const { get } = await openEdge({ auth: { issuer }, openaiChallengeToken: "t0ken" });
  expect(await get("/healthz")).toMatchObject({ statusCode: 200, body: "ok" });
  expect(await get(CHALLENGE)).toMatchObject({ statusCode: 200, body: "t0ken" });
});

test("H5: with no challenge configured, its path gives 404", async () => {
  expect((await (await openEdge()).get(CHALLENGE)).statusCode).toBe(404);
});
