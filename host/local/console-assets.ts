import type { ConsoleAssets } from "../../shared/http/console.js";

/** The build puts JSON here, so `aar serve` needs neither a bundler nor a file beside it. */
declare const AAR_CONSOLE_ASSETS: string | undefined;

/** Undefined when the sources run unbundled. */
export function builtInConsole(): ConsoleAssets | undefined {
  return typeof AAR_CONSOLE_ASSETS === "string"
    ? (JSON.parse(AAR_CONSOLE_ASSETS) as ConsoleAssets)
    : undefined;
}
