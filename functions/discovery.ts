import { createDiscoveryHandler } from "../shared/http/discovery.js";
import { jsonLines } from "../shared/http/log.js";
import type { HttpHandler } from "../shared/http/messages.js";
import { httpSettingsSchema } from "../shared/http/settings.js";
import { jsonVariable } from "./environment.js";

export const handler: HttpHandler = createDiscoveryHandler({
  settings: jsonVariable("AAR_HTTP_SETTINGS", httpSettingsSchema),
  log: jsonLines(process.stdout),
});
