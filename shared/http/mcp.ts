import {
  classifyInboundRequest,
  createMcpHandler as createSdkHandler,
  isJsonContentType,
  ProtocolErrorCode,
  SERVER_INFO_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
  WebStandardStreamableHTTPServerTransport,
  type InboundClassificationOutcome,
  type McpServer,
} from "@modelcontextprotocol/server";
import { findTool } from "../tools/core/catalog.js";
import type { Execution } from "../tools/core/execute.js";
import { isInSets, parseToolSets, TOOL_SETS_ADVICE } from "../tools/core/tool-sets.js";
import type { Tool } from "../tools/core/tool.js";
import { callTool } from "./call-tool.js";
import type { Edge } from "./edge.js";
import { executeForChat } from "./mcp-pages.js";
import { callToolResult, createMcpServer, SERVER_INFO } from "./mcp-server.js";
import {
  json,
  jsonBody,
  requireMethod,
  type HttpEvent,
  type HttpHandler,
  type HttpResponse,
} from "./messages.js";
import { MCP_PATH } from "./paths.js";
import { signedInRoute } from "./route.js";

const MODERN_VERSION = "2026-07-28";
const MODERN_RESULT = { resultType: "complete", _meta: { [SERVER_INFO_META_KEY]: SERVER_INFO } };
const PROTOCOL_HEADERS = ["content-type", "mcp-protocol-version", "mcp-method", "mcp-name"];

interface Message {
  readonly id?: unknown;
  readonly method?: unknown;
  readonly params?: Readonly<Record<string, unknown>> | null;
}

/** `/mcp`: stateless Streamable HTTP with JSON responses. Route every method to it. */
export function createMcpHandler(edge: Edge): HttpHandler {
  const url = edge.settings.publicUrl + MCP_PATH;
  return signedInRoute(edge, "mcp", async (exchange) => {
    const { event, principal } = exchange;
    requireMethod(event, "POST");
    const message = readMessage(event);
    if (message === undefined)
      return rpcError(ProtocolErrorCode.ParseError, "The body is not JSON.");
    if (message === null || Array.isArray(message)) {
      return rpcError(ProtocolErrorCode.InvalidRequest, "Send one JSON-RPC message a request.");
    }
    const sets = parseToolSets(new URLSearchParams(event.rawQueryString).getAll("tools"));
    if (sets === undefined) {
      const advice = `The URL's "tools" names no tool set. ${TOOL_SETS_ADVICE}`;
      return rpcError(ProtocolErrorCode.InvalidRequest, advice);
    }
    const call = (tool: Tool, args: unknown): Promise<Execution> =>
      callTool(edge, exchange, tool, args, executeForChat);

    // The body decides, because 2025 requests are not checked against their Mcp-Name header.
    const name = message.method === "tools/call" ? message.params?.name : undefined;
    const named = typeof name === "string" ? findTool(name) : undefined;
    const tool = named && isInSets(named, sets) ? named : undefined;
    if (tool !== undefined) edge.authentication.requireScope(principal, tool.scopes);

    const outcome = classifyInboundRequest({
      httpMethod: "POST",
      protocolVersionHeader: event.headers["mcp-protocol-version"],
      mcpMethodHeader: event.headers["mcp-method"],
      mcpNameHeader: event.headers["mcp-name"],
      body: message,
    });
    if (tool !== undefined && isPlainMessage(message) && isPlainCall(event, outcome, tool)) {
      const answer = callToolResult(await call(tool, message.params?.arguments));
      const result = outcome.kind === "modern" ? { ...answer, ...MODERN_RESULT } : answer;
      return json(200, { jsonrpc: "2.0", id: message.id, result });
    }
    const serve = outcome.kind === "legacy" ? serveLegacy : serveModern;
    const server = await createMcpServer({ sets, auth: edge.settings.auth, call });
    const response = await serve(server, webRequest(url, event), message);
    const headers = Object.fromEntries(response.headers);
    return { statusCode: response.status, headers, body: await response.text() };
  });
}

/**
 * A tool call that the SDK would accept needs no server object, transport or web stream, which
 * together cost more than the tool. The SDK answers everything else, errors included.
 */
function isPlainCall(
  { headers }: HttpEvent,
  outcome: InboundClassificationOutcome,
  tool: Tool,
): boolean {
  if (outcome.kind === "reject" || !isJsonContentType(headers["content-type"] ?? null))
    return false;
  const version = headers["mcp-protocol-version"];
  if (outcome.kind === "legacy") {
    return version === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(version);
  }
  return (
    version === MODERN_VERSION &&
    headers["mcp-method"] === "tools/call" &&
    headers["mcp-name"] === tool.name
  );
}

/** Some clients send null or JSON text for the arguments. The SDK would refuse both, and AAR does not. */
function isPlainMessage({ id, params }: Message): boolean {
  const { arguments: args = null, task, requestState } = params ?? {};
  if (id === undefined || task !== undefined || requestState !== undefined) return false;
  return typeof args === "string" || (typeof args === "object" && !Array.isArray(args));
}

// The SDK's own handler would answer a 2025 client with an event stream.
async function serveLegacy(
  server: McpServer,
  request: Request,
  parsedBody: unknown,
): Promise<Response> {
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  try {
    return await transport.handleRequest(request, { parsedBody });
  } finally {
    await server.close();
  }
}

function serveModern(server: McpServer, request: Request, parsedBody: unknown): Promise<Response> {
  // The SDK's log lines can quote a request, so it gets a logger with no methods.
  const options = { legacy: "reject", responseMode: "json", logger: {} } as const;
  return createSdkHandler(() => server, options).fetch(request, { parsedBody });
}

function webRequest(url: string, event: HttpEvent): Request {
  // The answer is JSON whatever a client accepts, so a narrow Accept is no reason to refuse it.
  const headers = new Headers({ accept: "application/json, text/event-stream" });
  for (const name of PROTOCOL_HEADERS) {
    const value = event.headers[name];
    if (value !== undefined) headers.set(name, value);
  }
  return new Request(url, { method: "POST", headers });
}

function readMessage(event: HttpEvent): Message | null | undefined {
  try {
    return jsonBody(event) as Message | null | undefined;
  } catch {
    return undefined;
  }
}

function rpcError(code: number, message: string): HttpResponse {
  return json(400, { jsonrpc: "2.0", id: null, error: { code, message } });
}
