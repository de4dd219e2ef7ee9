import {
  createMcpHandler,
  isLegacyRequest,
  SUPPORTED_PROTOCOL_VERSIONS,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { createMcpServer } from "../../shared/http/mcp-server.js";
import { TOOL_SETS } from "../../shared/tools/core/tool-sets.js";
import { openEdge, PUBLIC_URL } from "../support/http-edge.js";
import { useService } from "../support/service.js";

// AAR answers a plain tools/call without the SDK. Here the SDK's own server gets the same requests.

const MODERN = "2026-07-28";
const META = "io.modelcontextprotocol/";
const name = "aar_workspace_list";
const service = useService();

/** What each case changes in a good request: its message, params, `_meta` or headers. */
const CASES: Record<string, any> = {
  "a result": {},
  "a refusal": { params: { name: "aar_rlm_status", arguments: { job_id: "job-none" } } },
  "a mistyped argument": { params: { arguments: { limit: [] } } },
  "an unknown argument": { params: { arguments: { colour: "red" } } },
  "an unknown tool": { params: { name: "aar_nothing" } },
  "no arguments": { params: { arguments: undefined } },
  "arguments as a list": { params: { arguments: [] } },
  "arguments as a number": { params: { arguments: 7 } },
  "arguments as true": { params: { arguments: true } },
  "an unknown parameter": { params: { colour: "red" } },
  "a task": { params: { task: { ttl: 1000 } } },
  "a task that is none": { params: { task: 7 } },
  "a request's state": { params: { requestState: "abc" } },
  "a state that is no text": { params: { requestState: 7 } },
  "answers to no question": { params: { inputResponses: { a: { action: "cancel" } } } },
  "_meta as text": { params: { _meta: "text" } },
  "a progress token": { meta: { progressToken: "p" } },
  "a progress token that is none": { meta: { progressToken: {} } },
  "a host's own _meta": { meta: { "example.com/turn": { n: 1 } } },
  "a log level": { meta: { [`${META}logLevel`]: "debug" } },
  "a log level that is none": { meta: { [`${META}logLevel`]: "loud" } },
  "no capabilities": { meta: { [`${META}clientCapabilities`]: undefined } },
  "capabilities as text": { meta: { [`${META}clientCapabilities`]: "all" } },
  "no client's name": { meta: { [`${META}clientInfo`]: undefined } },
  "another version in _meta": { meta: { [`${META}protocolVersion`]: "2099-01-01" } },
  "an id of 0": { message: { id: 0 } },
  "an id as text": { message: { id: "" } },
  "a fractional id": { message: { id: 1.5 } },
  "an id of null": { message: { id: null } },
  "an id that is an object": { message: { id: {} } },
  "no id": { message: { id: undefined } },
  "another JSON-RPC": { message: { jsonrpc: "1.0" } },
  "an unknown member": { message: { colour: "red" } },
  "a result beside the method": { message: { result: {} } },
  "a charset": { headers: { "content-type": "application/json; charset=utf-8" } },
  "plain text": { headers: { "content-type": "text/plain" } },
  "no version header": { headers: { "mcp-protocol-version": undefined } },
  "an unknown version header": { headers: { "mcp-protocol-version": "2099-01-01" } },
  "no method header": { headers: { "mcp-method": undefined } },
  "another method's header": { headers: { "mcp-method": "tools/list" } },
  "no name header": { headers: { "mcp-name": undefined } },
  "another tool's header": { headers: { "mcp-name": "aar_spend" } },
};

function requestOf(version: string, { message, params, meta, headers }: any) {
  const isModern = version === MODERN;
  const own = isModern && {
    [`${META}protocolVersion`]: version,
    [`${META}clientInfo`]: { name: "test", version: "1" },
    [`${META}clientCapabilities`]: {},
  };
  const _meta = own || meta ? { ...own, ...meta } : undefined;
  const sent = { name, arguments: {}, _meta, ...params };
  const request = {
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": version,
      ...(isModern && { "mcp-method": "tools/call", "mcp-name": sent.name }),
      ...headers,
    },
    body: { jsonrpc: "2.0", id: 1, method: "tools/call", params: sent, ...message },
  };
  return JSON.parse(JSON.stringify(request));
}

/** The SDK routes by itself. Its 2025 transport is set to answer in JSON, as AAR does. */
async function sdkAnswer({ headers, body }) {
  const tenant = service();
  let runs = 0;
  const call = (tool, args) => (runs++, tenant.execute(tool.name, args));
  const server = await createMcpServer({ sets: TOOL_SETS, call });
  const request = new Request(`${PUBLIC_URL}/mcp`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  });
  let response: Response;
  if (await isLegacyRequest(request)) {
    const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
    await server.connect(transport);
    response = await transport.handleRequest(request);
  } else {
    const options = { legacy: "reject", responseMode: "json", logger: {} } as const;
    response = await createMcpHandler(() => server, options).fetch(request);
  }
  const text = await response.text();
  await server.close();
  const type = response.headers.get("content-type") ?? undefined;
  return { status: response.status, type, body: text && JSON.parse(text), runs };
}

test.each([...SUPPORTED_PROTOCOL_VERSIONS, MODERN])(
  "on %s, tools/call is answered as the SDK's server answers it",
  async (version) => {
    let runs = 0;
    const edge = await openEdge({}, { onToolResult: () => runs++ });
    for (const [title, change] of Object.entries(CASES)) {
      const request = requestOf(version, change);
      runs = 0;
      const { statusCode: status, headers, json: body = "" } = await edge.send("/mcp", request);
      expect
        .soft({ status, type: headers["content-type"], body, runs }, title)
        .toEqual(await sdkAnswer(request));
    }
  },
);

test.each([null, "{}"])(
  "only AAR takes %j for the arguments, as some clients send them",
  async (sent) => {
    const request = requestOf(MODERN, { params: { arguments: sent } });
    expect((await sdkAnswer(request)).body.error.code).toBe(-32602);
    const { json } = await (await openEdge()).send("/mcp", request);
    expect(json.result.structuredContent.workspaces).toEqual([]);
  },
);
