import { buildSync } from "esbuild";
import type { ConsoleAssets } from "../shared/http/console.js";
import { PACKAGE_ROOT } from "./bundle.js";

let assets: ConsoleAssets | undefined;

/** Bundles console/ for browsers: at synthesis for a stage, and at build time for `aar serve`. */
export function consoleAssets(): ConsoleAssets {
  return (assets ??= {
    script: bundled("console/main.tsx"),
    style: bundled("console/styles/index.css"),
  });
}

function bundled(entry: string): string {
  const { outputFiles } = buildSync({
    absWorkingDir: PACKAGE_ROOT,
    entryPoints: [entry],
    alias: { "csv-stringify/sync": "csv-stringify/browser/esm/sync" },
    // The installed package has no tsconfig.json.
    jsx: "automatic",
    jsxImportSource: "preact",
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    write: false,
    logLevel: "error",
  });
  return outputFiles.map(({ text }) => text).join("");
}
