import { afterAll, beforeAll, expect, test } from "vitest";
import { startLocal, textOf, useBrowser } from "./browser.js";
import { seedSample } from "./sample-data.js";

const open = useBrowser();
let local: Awaited<ReturnType<typeof startLocal<Awaited<ReturnType<typeof seedSample>>>>>;
beforeAll(async () => {
  local = await startLocal(seedSample);
});
afterAll(() => local.close());

/** Each view's address, and some text that shows it has loaded. */
function views() {
  const { mapped, explored, live, unknown, triage, running } = local.seeded;
  return {
    attention: ["", "Failed batches"],
    workspaces: ["workspaces", "crawl state"],
    values: ["workspaces/release%204.2", "open_bugs"],
    history: ["workspaces/release%204.2?tab=history", "Revision 1"],
    jobs: ["jobs", "Which services went down?"],
    "job-wide": [`jobs/${mapped}?call=5`, "Prompt"],
    "job-explore": [`jobs/${explored}?call=1`, "Prompt"],
    "job-live": [`jobs/${live}`, "Choose a call"],
    "job-unknown": [`jobs/${unknown}`, "Prompt"],
    batches: ["batches", "Translate into French"],
    "batch-failed": [`batches/${triage}`, "CONTENT_FILTERED"],
    "batch-running": [`batches/${running}`, "Colis en retard"],
  };
}

test.each([
  ["light", { colorScheme: "light" }],
  ["dark", { colorScheme: "dark" }],
  ["phone", { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true }],
])("every view opens from its address, and fits the window: %s", async (look, options) => {
  const page = await open(local.at(), options);
  const origins = new Set<string>();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  for (const [name, [view, text]] of Object.entries(views())) {
    await page.goto("about:blank");
    await page.goto(local.at(view));
    await textOf(page.locator("main")).toContain(text);
    await textOf(page.locator("main")).not.toContain("Loading…");
    await page.screenshot({ path: `.cache/console/${name}-${look}.png`, fullPage: true });
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    expect(width, name).toBeLessThanOrEqual(page.viewportSize()!.width);
  }
  expect([...origins]).toEqual([local.server.url]);
  const background = await page.evaluate(
    () => getComputedStyle(document.documentElement).backgroundColor,
  );
  expect(Number(/\d+/.exec(background)) < 128).toBe(look === "dark");
});

test("every view says that it is loading, says why it failed, and can try again", async () => {
  const page = await open(local.at("nowhere"));
  await textOf(page.locator("h1")).toBe("No such page");
  for (const [view, text] of Object.values(views())) {
    let fail!: () => void;
    const mayFail = new Promise<void>((resolve) => (fail = resolve));
    await page.route("**/v1/tools/*", async (route) => {
      await mayFail;
      await route.fulfill({
        status: 403,
        json: { error: "refused", error_description: "Not today." },
      });
    });
    await page.goto("about:blank");
    await page.goto(local.at(view));
    await textOf(page.getByRole("status")).toBe("Loading…");
    fail();
    await textOf(page.getByRole("alert")).toContain("This did not load. Not today.");
    await page.unrouteAll({ behavior: "wait" });
    await page.getByRole("button", { name: "Try again" }).click();
    await textOf(page.locator("main")).toContain(text);
  }
});

test("what needs a person comes first, each with its next step", async () => {
  const { unknown, stuck, triage } = local.seeded;
  const page = await open(`${local.server.url}/console`, {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  const commandsUnder = (name: string) =>
    textOf(page.getByRole("region", { name }).locator("code"));
  await commandsUnder("Unknown outcomes").toBe(
    `aar job reconcile ${unknown} --output FILE\naar job list --batch ${triage} --phase indeterminate`,
  );
  // The live job's tickets are young, so they are not here.
  await commandsUnder("Long-open tickets").toBe(
    `aar job reconcile ${stuck} --host-gone --output FILE`,
  );
  await commandsUnder("Failed batches").toBe(`aar batch retry ${triage} --out FILE`);
  await page.getByRole("button", { name: "Copy" }).last().click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(
    `aar batch retry ${triage} --out FILE --url ${local.server.url}`,
  );
});

test("the jobs are filtered by state and by text, and the filter survives a reload", async () => {
  const page = await open(local.at("jobs"));
  await page.getByLabel("State").selectOption("Succeeded");
  await expect.poll(() => page.locator("tbody tr").count()).toBe(3);
  await page.getByRole("searchbox").pressSequentially("RELEASE 4");
  await page.waitForURL(/q=RELEASE\+4$/);
  await page.reload();
  await textOf(page.locator("tbody a")).toBe("Draft a two-line summary of release 4.2.");
  await textOf(page.locator('[data-title^="Tokens"]')).toBe("unreported\nunreported");
});

test("a call shows its texts, route, usage and provenance, and a sum says what it lacks", async () => {
  const page = await open(local.at(`jobs/${local.seeded.mapped}?call=0`));
  const { calls } = await local.service.must("aar_rlm_trace", {
    job_id: local.seeded.mapped,
    limit: 1,
  });
  const [{ prompt, output, input_tokens, output_tokens }] = calls;
  await textOf(page.getByRole("region", { name: "Prompt" })).toBe(prompt);
  await textOf(page.getByRole("region", { name: "Output" })).toBe(output);
  const call = page.getByRole("region", { name: "Chosen call" });
  for (const fact of [
    "model-a · script",
    `${input_tokens} in, ${output_tokens} out`,
    "host_receipt_bound",
  ]) {
    await textOf(call).toContain(fact);
  }
  await textOf(page.locator(".figures")).toContain("unreported for 1 call");
  const timeline = page.getByRole("img", { name: "Timeline" });
  await timeline.click({ position: { x: (await timeline.boundingBox())!.width - 3, y: 5 } });
  await textOf(page.locator(".call h3")).not.toBe("map 0");
  await page.getByRole("button", { name: "Next failed or unknown" }).click();
  await textOf(call).toContain("RATE_LIMITED: The provider answered 429.");
  await textOf(call).toContain("unreported in, unreported out");
});

test("an explorer's calls form a tree, which the keyboard can walk", async () => {
  const page = await open(local.at(`jobs/${local.seeded.explored}`));
  const outline = () =>
    page
      .getByRole("treeitem")
      .evaluateAll((rows) =>
        rows.map((row) => `${row.ariaLevel} ${row.textContent!.split(" ")[0]}`).join(),
      );
  await expect.poll(outline).toMatch(/^1 explore,1 explore,2 Map,(3 map,)+2 answer,1 explore$/);
  await page.getByRole("tree").focus();
  for (const key of ["Home", "ArrowDown", "ArrowRight", "ArrowRight"])
    await page.keyboard.press(key);
  await textOf(page.locator(".call h3")).toBe("map 2");
  for (const key of ["ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
  await expect.poll(outline).toBe("1 explore,1 explore,2 Map,2 answer,1 explore");
  await page.waitForURL(/\?call=2$/);
});

test("a batch shows its progress, its time left and its failures by cause", async () => {
  const page = await open(local.at(`batches/${local.seeded.running}`));
  await textOf(page.locator(".legend span")).toBe("90 succeeded\n310 waiting");
  await textOf(page.locator(".figures")).toMatch(/Tokens inunreported.*Time leftabout \d+ min/);
  await page.getByRole("button", { name: "Next" }).click();
  await textOf(page.locator(".more span")).toBe("Rows 25 to 49");

  await page.goto(local.at(`batches/${local.seeded.triage}`));
  const causes = page.getByRole("region", { name: "Failures by cause" });
  await textOf(causes.locator("a, td.figure")).toBe(
    "RATE_LIMITED\n5\nCONTENT_FILTERED\n1\nUnknown outcome\n1",
  );
  await causes.getByRole("link", { name: "RATE_LIMITED" }).click();
  await textOf(page.locator("tbody .badge")).toBe(Array(5).fill("Failed").join("\n"));
});
