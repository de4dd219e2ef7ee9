// The page's own work for each frame of scrolling and each key press, in a small job and a large one.
import { cpus } from "node:os";
import { launchChromium, startLocal } from "../console/browser.js";
import { seedLargeJob } from "../console/sample-data.js";
import buildAar from "../support/build-aar.js";

const SIZES = [200, 5000];
const STEPS = 120;
const MAX_RATIO = 3;

const removeBundle = await buildAar();
const local = await startLocal((service) =>
  Promise.all(SIZES.map((calls) => seedLargeJob(service, calls))),
);
const browser = await launchChromium();

async function measure({ job_id }: { job_id: string }) {
  const page = await browser.newPage();
  await page.goto(local.at(`jobs/${job_id}?call=0`));
  await page.getByRole("region", { name: "Prompt" }).waitFor();
  await page.getByText("read so far").waitFor({ state: "detached", timeout: 120_000 });
  const devtools = await page.context().newCDPSession(page);
  // The thread's own time, which other load on the machine changes little.
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busyMs = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration")!.value;
  };
  const eachStep = async (action: string) => {
    const before = await busyMs();
    await page.evaluate(`(async () => {
      const tree = document.querySelector("[role=tree]");
      for (let step = 0; step < ${STEPS}; step++) { ${action}; await new Promise(requestAnimationFrame); }
    })()`);
    return ((await busyMs()) - before) / STEPS;
  };
  const costs = {
    "a frame of scrolling": await eachStep("tree.scrollTop += 60"),
    "an arrow key": await eachStep(
      'tree.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }))',
    ),
  };
  await page.close();
  return costs;
}

try {
  const [small, large] = [await measure(local.seeded[0]), await measure(local.seeded[1])];
  console.log(`Chromium ${browser.version()}, ${cpus().length} x ${cpus()[0]?.model}`);
  for (const [name, ms] of Object.entries(large)) {
    const ratio = ms / small[name];
    if (ratio > MAX_RATIO) process.exitCode = 1;
    console.log(
      `${ratio > MAX_RATIO ? "MISS" : "ok  "}  ${name}: ${small[name].toFixed(1)} ms at ${SIZES[0]} calls, ${ms.toFixed(1)} ms at ${SIZES[1]} (${ratio.toFixed(2)}x)`,
    );
  }
} finally {
  await browser.close();
  await local.close();
  await removeBundle();
}
