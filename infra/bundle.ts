import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";

/** The checkout, or the installed package, which ships the functions' sources. */
export const PACKAGE_ROOT: string = dirname(
  createRequire(import.meta.url).resolve("aar-runtime/package.json"),
);

/** Some bundled packages are CommonJS, and call `require` for Node's own modules. */
const REQUIRE_SHIM =
  'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);';

const bundles = new Map<string, string>();

/**
 * Bundles the functions, and returns a folder with `<name>.mjs` for each. They share
 * chunks, so a stage uploads one asset and each function loads only its part. Each entry is the
 * source of a module, which imports from the package as "~/path".
 */
export function bundleFunctions(entries: Readonly<Record<string, string>>): string {
  const identity = JSON.stringify(entries);
  const folder = bundles.get(identity) ?? build(entries);
  bundles.set(identity, folder);
  return folder;
}

function build(entries: Readonly<Record<string, string>>): string {
  const workFolder = mkdtempSync(join(tmpdir(), "aar-functions-"));
  process.once("exit", () => rmSync(workFolder, { recursive: true, force: true }));
  const outdir = join(workFolder, "out");
  mkdirSync(outdir);
  for (const [name, source] of Object.entries(entries)) {
    writeFileSync(join(workFolder, `${name}.js`), source);
  }
  const names = Object.keys(entries);
  // /mcp needs nearly every chunk that the tools are cut into, and opening each file costs time.
  for (const pass of [["mcp"], names.filter((name) => name !== "mcp")]) {
    bundleTogether(
      pass.map((name) => join(workFolder, `${name}.js`)),
      outdir,
    );
  }
  return outdir;
}

function bundleTogether(entryPoints: string[], outdir: string): void {
  buildSync({
    absWorkingDir: PACKAGE_ROOT,
    entryPoints,
    alias: { "~": PACKAGE_ROOT },
    outdir,
    outExtension: { ".js": ".mjs" },
    chunkNames: "chunks/[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    // Names stay, so that a stack trace in a log can be read without a source map.
    minifyWhitespace: true,
    minifySyntax: true,
    banner: { js: REQUIRE_SHIM },
    logLevel: "error",
  });
}
