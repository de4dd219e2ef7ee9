import { readdirSync, readFileSync } from "node:fs";
import { build } from "esbuild";
import { expect, test } from "vitest";

const MODEL_CLIENT = /openai|anthropic|bedrock|sagemaker|genai|ollama|secrets-manager/;
const RUNS_CODE = /^(node:)?(child_process|vm|worker_threads)$/;

test("B1: no deployed function can reach a provider's client or run code", async () => {
  const { metafile } = await build({
    entryPoints: readdirSync("functions", { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith(".ts"))
      .map((name) => `functions/${name}`),
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    splitting: true,
    outdir: "unused",
    write: false,
    metafile: true,
  });
  const sources = Object.keys(metafile.inputs);
  const packages = Object.values(metafile.inputs).flatMap(({ imports }) =>
    imports.filter(({ external }) => external).map(({ path }) => path),
  );
  const using = (pattern: RegExp) =>
    sources.filter((path) => pattern.test(readFileSync(path, "utf8")));

  expect(packages).toContain("@aws-sdk/client-dynamodb");
  expect(packages.filter((name) => MODEL_CLIENT.test(name) || RUNS_CODE.test(name))).toEqual([]);
  expect(using(/\beval\(|\bFunction\(/)).toEqual([]);
  expect(using(/(?<![.\w])fetch\(|node:https?"/)).toEqual(["shared/http/issuer-metadata.ts"]);
});
