// How a batch's time for each row and its peak memory grow with its size. It needs Linux's /proc.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { bundle, ROOT } from "../../scripts/bundle.js";

const MAX_GROWTH = 1.5;
const [small = 10_000, large = 100_000] = process.argv.slice(2).map(Number);
const outdir = join(ROOT, ".cache/bench-batch");
await bundle({ run: "test/bench/batch-run.ts" }, outdir);

function measure(rows: number) {
  const folder = mkdtempSync(join(tmpdir(), "aar-bench-"));
  try {
    const lines = Array.from({ length: rows }, (_, n) => `${n},"Where is order ${n}, please?"\n`);
    writeFileSync(join(folder, "in.csv"), `id,text\n${lines.join("")}`);
    const printed = execFileSync(process.execPath, [join(outdir, "run.js"), folder]);
    const { succeeded, ms, cpuMs, ownKib, residentKib } = JSON.parse(printed.toString());
    if (succeeded !== rows) throw new Error(`Only ${succeeded} of ${rows} rows succeeded.`);
    return {
      "ms a row": ms / rows,
      "CPU ms a row": cpuMs / rows,
      "peak own MiB": ownKib / 1024,
      "peak MiB with the store's mapped file": residentKib / 1024,
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const [few, many] = [measure(small), measure(large)];
const round = (value: number) => Number(value.toFixed(2));
console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}`);
console.table(
  Object.keys(few).map((figure) => ({
    figure,
    [`${small} rows`]: round(few[figure]),
    [`${large} rows`]: round(many[figure]),
    growth: round(many[figure] / few[figure]),
  })),
);
const isMet = ["ms a row", "peak own MiB"].every((name) => many[name] / few[name] <= MAX_GROWTH);
process.exitCode = isMet ? 0 : 1;
