// Wide jobs at scale, with scripted executors: exact results, flat cost, and no long request.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { FACT, finding, labelling, searching } from "../support/scripted-reader.js";
import { openRuns, readClinc } from "../support/wide-runs.js";

const MB = 1_000_000;
const WORKERS = 32;
const MAX_GROWTH = 1.5;
const LINE_BYTES = 64;
const QUERY = "What is the vault code?";

/** Lines of one length, in pieces, with the fact as the line at a share of the way through. */
function generated(bytes: number, share: number) {
  const count = Math.floor(bytes / LINE_BYTES);
  const factIndex = Math.round(share * (count - 1));
  const lineAt = (n: number) =>
    `${(n === factIndex ? FACT : `Entry ${n} of the register says little.`).padEnd(LINE_BYTES - 1)}\n`;
  function* text() {
    for (let first = 0; first < count; first += 1024) {
      yield Array.from({ length: Math.min(1024, count - first) }, (_, n) => lineAt(first + n)).join(
        "",
      );
    }
  }
  return { text, line: factIndex + 1 };
}

const STRATEGIES = {
  map_reduce: { script: finding("vault") },
  explore: { script: searching("vault") },
  classify: {
    script: labelling((text) => (text === FACT ? "fact" : "other")),
    labels: ["fact", "other"],
  },
};

/** One job over generated text. It throws unless the fact is found where it was put. */
async function measure(strategy: keyof typeof STRATEGIES, bytes: number, share: number) {
  const { script, ...args } = STRATEGIES[strategy];
  const runs = await openRuns();
  const seen = { longestRequestMs: 0, peakMb: 0, claims: 0, refusedClaims: 0 };
  const call = runs.client.call.bind(runs.client);
  runs.client.call = async (name, input) => {
    const started = performance.now();
    const result = await call(name, input);
    seen.longestRequestMs = Math.max(seen.longestRequestMs, performance.now() - started);
    if (name === "aar_rlm_claim_next") {
      seen.claims++;
      seen.refusedClaims += Number(result.failure !== null);
    }
    return result;
  };
  // Anonymous memory only: the store's file is mapped, and the kernel may drop its pages.
  const sampler = setInterval(() => {
    const kb = /RssAnon:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))![1];
    seen.peakMb = Math.max(seen.peakMb, Math.round(Number(kb) / 1000));
  }, 10);
  const { text, line } = generated(bytes, share);
  const context_id = await runs.upload(text);
  const tickets = new Set<string>();
  const started = performance.now();
  const job = await runs.run(
    { query: QUERY, strategy, context_id, max_model_calls: 100_000, ...args },
    async ({ call_id, prompt }) => {
      assert(!tickets.has(call_id), `${call_id} got two tickets.`);
      tickets.add(call_id);
      return { outcome: "succeeded", output: script(prompt) };
    },
    WORKERS,
  );
  const msPerCall = (performance.now() - started) / tickets.size;
  clearInterval(sampler);
  await runs.close();
  const { data, citations } = job.result!;
  if (data) assert.deepEqual(data.counts, { fact: 1, other: Math.floor(bytes / LINE_BYTES) - 1 });
  else
    assert.deepEqual(
      citations!.map((citation) => [citation.line, citation.text.trim()]),
      [[line, FACT]],
    );
  return { calls: tickets.size, msPerCall, ...seen };
}

/** In a process of its own, so that one run's memory is not another's. */
function isolated(
  strategy: string,
  bytes: number,
  share = 0.5,
): Awaited<ReturnType<typeof measure>> {
  const args = [
    ...process.execArgv,
    import.meta.filename,
    "--one",
    strategy,
    `${bytes}`,
    `${share}`,
  ];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

async function countDomains(path: string | undefined) {
  const { lines, rows, domains } = await readClinc(path);
  const runs = await openRuns();
  const script = labelling((line) => JSON.parse(line).domain);
  const context_id = await runs.upload(() => [lines.join("\n")]);
  const start = {
    query: "Which domain?",
    strategy: "classify",
    labels: domains,
    context_id,
  } as const;
  const route = { executor_kind: "script", requested_model: "none", idempotency_key: randomUUID() };
  const { plan } = await runs.client.call("aar_rlm_start", { ...start, ...route, dry_run: true });
  const job = await runs.run(
    { ...start, max_model_calls: plan!.calls },
    async ({ prompt }) => ({ outcome: "succeeded", output: script(prompt) }),
    WORKERS,
  );
  await runs.close();
  const counts = domains.map((domain) => [
    domain,
    rows.filter((row) => row.domain === domain).length,
  ]);
  assert.deepEqual(job.result!.data, {
    records: rows.length,
    counts: Object.fromEntries(counts),
    unlabelled: 0,
  });
  console.log(
    `classify: exact counts of ${rows.length} lines, in ${job.calls_committed} calls (planned: ${plan!.calls})`,
  );
}

const [first, ...rest] = process.argv.slice(2);
if (first === "--one") {
  console.log(JSON.stringify(await measure(rest[0] as any, Number(rest[1]), Number(rest[2]))));
} else {
  console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}`);
  await countDomains(first);
  for (const strategy of ["map_reduce", "explore"]) {
    const calls = [0, 0.5, 1].map((share) => isolated(strategy, 40 * MB, share).calls);
    console.log(
      `${strategy}: found the fact at the start, middle and end of 40 MB, in ${calls.join(", ")} calls`,
    );
  }
  for (const strategy of ["map_reduce", "classify"]) {
    const [small, large] = [isolated(strategy, 4 * MB), isolated(strategy, 40 * MB)];
    console.table({ [`${strategy} 4 MB`]: small, [`${strategy} 40 MB`]: large });
    const growth = { time: large.msPerCall / small.msPerCall, memory: large.peakMb / small.peakMb };
    console.log(
      `Growth (target ${MAX_GROWTH}): time for a call ${growth.time.toFixed(2)}, peak memory ${growth.memory.toFixed(2)}`,
    );
    if (Math.max(growth.time, growth.memory) > MAX_GROWTH) process.exitCode = 1;
  }
  console.log("At the limit of 256 MiB, with the fact at the end:");
  console.table(
    Object.fromEntries(Object.keys(STRATEGIES).map((name) => [name, isolated(name, 2 ** 28, 1)])),
  );
}
