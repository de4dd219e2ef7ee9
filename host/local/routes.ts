import { createDiscoveryHandler } from "../../shared/http/discovery.js";
import type { Edge } from "../../shared/http/edge.js";
import { createMcpHandler } from "../../shared/http/mcp.js";
import type { HttpHandler } from "../../shared/http/messages.js";
import { MCP_PATH, routePath, withoutFinalSlash } from "../../shared/http/paths.js";
import { createToolHandler } from "../../shared/http/rest.js";
import { CATALOG } from "../../shared/tools/catalog.js";
import { DATA_ROUTES } from "../../shared/tools/data-routes.js";

/** Does what API Gateway's routes do on a stage: picks the handler for a path. */
export function createRouter(edge: Edge): HttpHandler {
  const discovery = createDiscoveryHandler(edge);
  const handlers = new Map<string, HttpHandler>([
    [MCP_PATH, createMcpHandler(edge)],
    ...[...CATALOG, ...DATA_ROUTES].map(
      (tool) => [routePath(tool.name), createToolHandler(edge, tool)] as const,
    ),
  ]);
  return (event) => (handlers.get(withoutFinalSlash(event.rawPath)) ?? discovery)(event);
}
