import { createDiscoveryHandler } from "../shared/http/discovery.js";
import { createMcpHandler } from "../shared/http/mcp.js";
import type { HttpHandler } from "../shared/http/messages.js";
import { MCP_PATH, withoutFinalSlash } from "../shared/http/paths.js";
import { stageEdge } from "./stage-edge.js";

const edge = stageEdge();
const mcp = createMcpHandler(edge);
const elsewhere = createDiscoveryHandler(edge);

/** A route cannot end in a slash, so this function takes the default route in order to get "/mcp/". */
export const handler: HttpHandler = (event) =>
  withoutFinalSlash(event.rawPath) === MCP_PATH ? mcp(event) : elsewhere(event);
