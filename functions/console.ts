import { createConsoleHandler, type ConsoleAssets } from "../shared/http/console.js";
import { jsonLines } from "../shared/http/log.js";
import type { HttpHandler } from "../shared/http/messages.js";
import { httpSettingsSchema } from "../shared/http/settings.js";
import { jsonVariable } from "./environment.js";

export function consoleFunction(assets: ConsoleAssets): HttpHandler {
  const settings = jsonVariable("AAR_HTTP_SETTINGS", httpSettingsSchema);
  return createConsoleHandler({ settings, log: jsonLines(process.stdout) }, assets);
}
