import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { SETTLING_MS } from "../../shared/records/core/request.js";
import { batchesOn, numberedRows } from "../support/batches.js";
import { useExportFiles } from "../support/export-files.js";
import { tracesOf } from "../support/scan.js";
import { serviceOn } from "../support/service.js";
import { openTestStorage } from "../support/storage.js";
import { finishWide, populate, readEverything, startWide } from "../support/tenant-data.js";
import {
  codeOf,
  commandArgs,
  jobsOf,
  listAll,
  openWorkspace,
  startArgs,
  uploadContext,
} from "../support/workflows.js";

const DAY_MS = 86_400_000;
const { exportOf, importInto } = useExportFiles();

// Retention is the whole stage's, so each test has storage of its own.
let storage;
beforeEach(async () => {
  storage = await openTestStorage();
});
afterEach(() => storage.close());

async function sweepAfter(tenant, days: number) {
  for (const ms of [days * DAY_MS, 0, SETTLING_MS]) {
    tenant.passTime(ms);
    await tenant.sweep();
  }
}

test("nothing expires without a retention period", async () => {
  const tenant = serviceOn(storage);
  await populate(tenant);
  const before = await readEverything(tenant);
  await sweepAfter(tenant, 10_000);
  expect(await readEverything(tenant)).toEqual(before);
});

describe("a retention period", () => {
  test("removes old history, and keeps the values and later revisions", async () => {
    const tenant = serviceOn(storage, { retentionDays: 30, blobsApart: true });
    const notes = await openWorkspace(tenant);
    const first = notes.args({ action: "set", key: "a", value: "forgotten" });
    await notes.update(first);
    const failed = await notes.set("a", 1, { expected_revision: 0 });
    await notes.set("kept", "since the start");
    while (notes.at.revision < 135) await notes.set("a", notes.at.revision + 1);
    await sweepAfter(tenant, 20);
    expect((await notes.values({ at_revision: 1 })).a).toBe("forgotten");
    await notes.set("a", 136);
    await notes.set("b", 137);
    await sweepAfter(tenant, 11);

    const revisions = async (rest = {}) =>
      (await notes.history(rest)).entries.map((e) => e.revision);
    expect([await revisions(), await revisions({ key: "a" })]).toEqual([[137, 136], [136]]);
    expect(await notes.values({ at_revision: 135 })).toEqual({ a: 135, kept: "since the start" });
    expect((await notes.inspect({ at_revision: 134 })).failure.message).toMatch(/135 to 137/);
    const { operation_id } = failed;
    expect(codeOf(await tenant.call("aar_operation_status", { operation_id }))).toMatch(
      /NOT_FOUND/,
    );
    expect((await tenant.call("aar_workspace_update", first)).failure.message).toMatch(
      /not applied/,
    );
    expect(await tracesOf(tenant, "forgotten")).toEqual([]);
    expect(await tracesOf(tenant, "touch/")).toEqual([]);
    expect(await storage.blobs.list(`${tenant.tenant}/`, 100)).toHaveLength(3);

    await notes.restore(135);
    await sweepAfter(tenant, 31);
    await notes.set("c", 1);
    await sweepAfter(tenant, 31);
    expect(await notes.values()).toEqual({ a: 135, kept: "since the start", c: 1 });
    const target = serviceOn(storage);
    await importInto(target, await exportOf(tenant));
    expect(await readEverything(target)).toEqual(await readEverything(tenant));
  });

  test("removes what finished that long ago, and never an unknown outcome", async () => {
    const tenant = batchesOn(serviceOn(storage, { retentionDays: 30 }));
    const jobs = jobsOf(tenant);
    const { unknown, claimed, started } = await populate(tenant);
    const [pending, slow] = [await jobs.start(), await jobs.claimed()];
    const [running, slowWide] = [await startWide(tenant), await startWide(tenant)];
    const doubtful = await tenant.start(numberedRows(1));
    await tenant.work(doubtful, () => ({ outcome: "outcome_unknown" }));
    await sweepAfter(tenant, 20);
    await jobs.commit(slow);
    await finishWide(tenant, slowWide);
    await sweepAfter(tenant, 11);

    const left = await listAll(tenant, "aar_rlm_list", "jobs");
    const ids = (list) => list.map(({ job_id }) => job_id).sort();
    expect(ids(left)).toEqual(ids([unknown, claimed, pending, slow, running, slowWide]));
    expect((await tenant.must("aar_batch_list")).batches).toMatchObject([{ batch_id: doubtful }]);
    expect(await tracesOf(tenant, "long query")).toEqual([]);
    expect((await tenant.call("aar_rlm_start", started)).job).toBeNull();
  });
});

test("a full tenant can record a paid call and delete, and then has room again", async () => {
  const tenant = serviceOn(storage, { limits: { stored_bytes_per_tenant: 60_000 } });
  const jobs = jobsOf(tenant);
  const notes = await openWorkspace(tenant);
  const claimed = await jobs.claimed();
  await uploadContext(tenant, "x".repeat(40_000));
  const over = await notes.set("a", "y".repeat(15_000));
  expect(over.failure.details).toContainEqual({ name: "limit", value: "stored_bytes_per_tenant" });

  const done = await jobs.commit(claimed, { output_text: "z".repeat(30_000) });
  expect(codeOf(await tenant.call("aar_rlm_start", startArgs()))).toMatch(/QUOTA_EXCEEDED/);
  await tenant.must("aar_rlm_delete", commandArgs(done));
  await tenant.must("aar_context_delete", { context_id: "text" });
  await tenant.sweep();
  expect((await notes.set("a", "y".repeat(15_000))).state).toBe("succeeded");
  expect((await notes.set("b", "y".repeat(15_000))).state).not.toBe("succeeded");
});
