import type { Failure } from "../domain/failure.js";
import type { Tool } from "../tools/core/tool.js";
import { callTool } from "./call-tool.js";
import type { Edge } from "./edge.js";
import { HttpError, json, jsonBody, requireMethod, type HttpHandler } from "./messages.js";
import { signedInRoute } from "./route.js";

// "authority" is 404 because another tenant's data looks like data that does not exist.
export const STATUS_OF_CATEGORY: Readonly<Record<Failure["category"], number>> = {
  validation: 400,
  authority: 404,
  conflict: 409,
  stale: 409,
  cancelled: 409,
  budget: 422,
  internal: 500,
  worker: 502,
  transport: 503,
  deadline: 504,
};

export function statusOf(failure: Failure | null): number {
  if (failure === null) return 200;
  return failure.code === "REFERENCE_NOT_FOUND" ? 404 : STATUS_OF_CATEGORY[failure.category];
}

/** `POST /v1/tools/<name>`, or a data route. Nothing here imports the catalog, so a tool's bundle stays small. */
export function createToolHandler(edge: Edge, tool: Tool): HttpHandler {
  return signedInRoute(edge, "rest", async (exchange) => {
    requireMethod(exchange.event, "POST");
    const needs = tool.needsAllScopes ? tool.scopes.map((scope) => [scope]) : [tool.scopes];
    for (const anyOf of needs) edge.authentication.requireScope(exchange.principal, anyOf);
    const execution = await callTool(edge, exchange, tool, jsonBody(exchange.event));
    if (execution.kind === "malformed") {
      throw new HttpError(400, "invalid_arguments", execution.message);
    }
    return json(statusOf(execution.result.failure), execution.result);
  });
}
