import { createEdge, type Edge } from "../shared/http/edge.js";
import { httpSettingsSchema } from "../shared/http/settings.js";
import { jsonVariable, variable } from "./environment.js";
import { toolMetrics } from "./metrics.js";
import { stageRuntime } from "./stage-runtime.js";

export function stageEdge(): Edge {
  return createEdge({
    settings: jsonVariable("AAR_HTTP_SETTINGS", httpSettingsSchema),
    runtime: stageRuntime(),
    onToolResult: toolMetrics(variable("AAR_STAGE")),
  });
}
