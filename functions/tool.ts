import type { HttpHandler } from "../shared/http/messages.js";
import { createToolHandler } from "../shared/http/rest.js";
import type { Tool } from "../shared/tools/tool.js";
import { stageEdge } from "./stage-edge.js";

/** Each tool's entry point is generated from the catalog, and only calls this. */
export function toolFunction(tool: Tool): HttpHandler {
  return createToolHandler(stageEdge(), tool);
}
