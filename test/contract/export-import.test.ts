import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ABANDON_AFTER_MS } from "../../shared/records/tenant/import-unit.js";
import { SETTLING_MS } from "../../shared/records/core/request.js";
import { batchesOn, numberedRows } from "../support/batches.js";
import { useExportFiles } from "../support/export-files.js";
import { scan, tracesOf } from "../support/scan.js";
import { useService } from "../support/service.js";
import { populate, readEverything, startWide, WIDE_ROUTE } from "../support/tenant-data.js";
import {
  claimArgs,
  codeOf,
  commandArgs,
  commitArgs,
  jobsOf,
  openWorkspace,
  uploadContext,
} from "../support/workflows.js";

const service = useService();
const { exportOf, importInto, entriesOf, linesOf, fileOf, sealed } = useExportFiles();
const outcomes = ({ skipped }) => skipped.map(({ outcome }) => outcome);

/** The same service, with a hook before each call of one data route. */
function hooked(inner, route: string, hook: (count: number, input: any) => unknown) {
  let count = 0;
  const call = async (name, input) => {
    if (name === route) await hook(++count, input);
    return inner.call(name, input);
  };
  return { ...inner, call };
}

/** A workspace whose export takes several pages. */
async function largeWorkspace(source) {
  const workspace = await openWorkspace(source, "large");
  for (let n = 0; n < 8; n++) await workspace.set("text", randomBytes(30_000).toString("hex"));
  return workspace;
}

describe("an export, imported by another tenant", () => {
  test("gives the same values, history, digests and replays, also the second time", async () => {
    const [source, target] = [service({ subject: "ada" }), service()];
    const made = await populate(source, { revisions: 130 });
    const before = await readEverything(source);
    const file = await exportOf(source);
    expect(readFileSync(file, "utf8")).not.toContain(source.tenant);
    expect(entriesOf(file).find(({ head }) => head?.value.revision > 130).values).toEqual(
      await made.notes.values(),
    );
    expect(await importInto(target, file)).toEqual({
      imported: { workspace: 2, context: 3, job: 5, "wide-job": 1, batch: 1 },
      held: 0,
      skipped: [],
    });
    await target.sweep();
    expect(await readEverything(target)).toEqual(before);
    expect(outcomes(await importInto(target, file))).toEqual(Array(12).fill("present"));
    expect(await readEverything(target)).toEqual(before);

    expect(await target.call("aar_workspace_update", made.retried)).toEqual(
      await source.call("aar_workspace_update", made.retried),
    );
    expect((await target.call("aar_rlm_start", made.started)).replayed).toBe(true);
    expect(codeOf(await target.call("aar_rlm_start", made.deletedStart))).toMatch(/NOT_FOUND/);
    expect((await openWorkspace(target, "gone")).at.generation).toBe(2);
    expect((await jobsOf(target).commit(made.claimed)).phase).toBe("succeeded");
    const notes = await openWorkspace(target, made.notes.at.workspace_id);
    await notes.apply([
      { action: "delete", key: "owner" },
      { action: "increment", key: "key 0", value: 1 },
    ]);
    const { owner: _, ...rest } = await made.notes.values();
    expect(await notes.values()).toEqual({ ...rest, "key 0": 130 });
  });

  test("passes blobs larger than a request, and no request is over the limit", async () => {
    const source = service();
    const text = randomBytes(250_000).toString("hex");
    await uploadContext(source, text, { partLength: text.length });
    const inner = service({ limits: { request_body_bytes: 100_000 } });
    const sizes: number[] = [];
    const target = hooked(inner, "aar_data_import", (_, input) =>
      sizes.push(Buffer.byteLength(JSON.stringify(input))),
    );
    await importInto(target, await exportOf(source));
    expect(sizes.length).toBeGreaterThan(6);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(100_000);
    expect(await readEverything(inner)).toEqual(await readEverything(source));
  });
});

describe("an export", () => {
  test("holds a workspace at one revision while it is written to and restored", async () => {
    const [source, target] = [service(), service()];
    const workspace = await largeWorkspace(source);
    const before = await readEverything(source);
    const busy = hooked(source, "aar_data_export", async (page) => {
      if (page > 1) await workspace.set("later", page).then(() => workspace.restore(1));
    });
    await importInto(target, await exportOf(busy));
    expect(workspace.at.revision).toBeGreaterThan(8);
    expect(await readEverything(target)).toEqual(before);
  });

  test("leaves out a workspace that is deleted under it, and takes its successor", async () => {
    const [source, target] = [service(), service()];
    const workspace = await largeWorkspace(source);
    const busy = hooked(source, "aar_data_export", async (page) => {
      if (page !== 2) return;
      await workspace.delete();
      await (await openWorkspace(source, "large")).set("new", true);
    });
    await importInto(target, await exportOf(busy));
    expect(await readEverything(target)).toEqual(await readEverything(source));
  });

  test("has a cursor that is useless to another tenant", async () => {
    const source = service();
    await largeWorkspace(source);
    const { next_cursor: cursor } = await source.must("aar_data_export", {});
    expect(codeOf(await service().call("aar_data_export", { cursor }))).toMatch(/INVALID_ARGUMENT/);
  });
});

describe("an imported call", () => {
  test("is held until it is released", async () => {
    const [source, target] = [service(), service()];
    const pending = [];
    for (let n = 0; n < 43; n++) pending.push(await jobsOf(source).start());
    expect((await importInto(target, await exportOf(source))).held).toBe(43);
    const jobs = jobsOf(target);
    expect((await jobs.claimNext()).ticket).toBeNull();
    const refused = await target.call("aar_rlm_claim_model_call", claimArgs(pending[0]));
    expect(refused.failure.message).toMatch(/held until/);

    const { job_id } = pending[0];
    expect((await target.must("aar_data_release", { job_id })).released).toEqual([job_id]);
    expect((await jobs.claimNext()).job.job_id).toBe(job_id);
    const first = await target.must("aar_data_release", {});
    const second = await target.must("aar_data_release", { cursor: first.next_cursor });
    expect([first.released.length, second.released.length, second.next_cursor]).toEqual([
      40,
      2,
      null,
    ]);
    expect((await jobs.claim(pending[42])).phase).toBe("awaiting_caller_result");
  });

  test("never goes back to pending, and a held one follows a later export", async () => {
    const [source, target] = [service(), service()];
    const job = await jobsOf(source).start({ query: "long ".repeat(1000) });
    const early = await exportOf(source);
    const claimed = await jobsOf(source).claim(job);
    const late = await exportOf(source);
    expect(outcomes(await importInto(source, early))).toEqual(["present"]);
    for (const file of [early, late, early]) await importInto(target, file);
    for (const tenant of [source, target])
      expect(await jobsOf(tenant).status(job)).toEqual(claimed);
    expect((await target.must("aar_data_release", {})).released).toEqual([]);
  });

  test("of a running batch or wide job is never offered, and its ticket still commits", async () => {
    const [source, target] = [batchesOn(service()), batchesOn(service())];
    const id = await source.start(numberedRows(50));
    const wide = await startWide(source);
    await source.sweep();
    await source.commit(await source.claim(id), { outcome: "succeeded", output_text: "kept" });
    const out = await source.claim(id);
    await importInto(target, await exportOf(source));
    await target.must("aar_data_release", {});
    await target.sweep();
    expect((await target.claim(id)).ticket).toBeNull();
    expect((await jobsOf(target).claimNext(WIDE_ROUTE)).ticket).toBeNull();
    expect((await jobsOf(target).status(wide)).phase).toBe("cancelled");
    await target.must("aar_rlm_commit_model_call", commitArgs(out));
    target.passTime(2 * 3_600_000);
    expect(await target.settle(id)).toMatchObject({
      phase: "finished",
      stop_reason: "imported",
      rows: { succeeded: 2, pending: 0 },
    });
  });
});

describe("an import", () => {
  test("replaces nothing, and brings back nothing that was deleted here", async () => {
    const tenant = service();
    const [kept, gone] = [await openWorkspace(tenant, "kept"), await openWorkspace(tenant, "gone")];
    await gone.set("a", 1);
    const job = await jobsOf(tenant).run();
    const file = await exportOf(tenant);
    await kept.set("a", 2);
    await gone.delete();
    await tenant.must("aar_rlm_delete", commandArgs(job));
    const before = await readEverything(tenant);
    expect(outcomes(await importInto(tenant, file)).sort()).toEqual([
      "deleted",
      "deleted",
      "present",
    ]);
    expect(await readEverything(tenant)).toEqual(before);
  });

  test("does not let a key answer with another workspace's operation", async () => {
    const [source, target] = [service(), service()];
    const { operation_id } = await (await openWorkspace(source)).set("a", "theirs");
    await (await openWorkspace(target)).set("a", "ours");
    await importInto(target, await exportOf(source));
    expect(codeOf(await target.call("aar_operation_status", { operation_id }))).toMatch(
      /NOT_FOUND/,
    );
  });

  async function cutShort() {
    const [source, target] = [service(), service()];
    const workspace = await largeWorkspace(source);
    const file = await exportOf(source);
    const dying = hooked(target, "aar_data_import", (count) => {
      if (count === 2) throw new Error("killed");
    });
    await expect(importInto(dying, file)).rejects.toThrow("killed");
    expect((await readEverything(target)).workspaces).toEqual([]);
    return { source, target, workspace, file };
  }

  test("that was cut short shows nothing, and a second run finishes it", async () => {
    const { source, target, file } = await cutShort();
    await importInto(target, file);
    expect(await readEverything(target)).toEqual(await readEverything(source));
  });

  test("is not refused when another finishes the same unit in the middle of its read", async () => {
    const { target, file } = await cutShort();
    let isRacing = true;
    const wrap = ({ store }) => ({
      store: {
        query: (range) => store.query(range),
        commit: (writes) => store.commit(writes),
        async get(keys) {
          // Only the steps after a unit's start also read its records.
          if (!isRacing || !keys.some(({ sk }) => sk.includes("/log/"))) return store.get(keys);
          isRacing = false;
          const [head] = await store.get(keys);
          await importInto(target, file);
          return [head, ...(await store.get(keys)).slice(1)];
        },
      },
    });
    expect(outcomes(await importInto(target.another({ wrap }), file))).toEqual(["present"]);
    expect(isRacing).toBe(false);
  });

  test("is not refused when another brings the same context after its first read", async () => {
    const [source, target] = [service(), service()];
    await uploadContext(source, "One row.");
    const file = await exportOf(source);
    const wrap = ({ store }) => ({
      store: {
        get: (keys) => store.get(keys),
        commit: (writes) => store.commit(writes),
        query: (range) => importInto(target, file).then(() => store.query(range)),
      },
    });
    expect(outcomes(await importInto(target.another({ wrap }), file))).toEqual(["present"]);
  });

  test("that was cut short leaves its name free, and is swept away", async () => {
    const { target } = await cutShort();
    const mine = await openWorkspace(target, "large");
    await mine.set("mine", 1);
    for (const ms of [ABANDON_AFTER_MS, SETTLING_MS]) {
      target.passTime(ms);
      await target.sweep();
    }
    expect((await tracesOf(target)).filter((line) => /life\/a1\/|arrival/.test(line))).toEqual([]);
    expect((await mine.history()).entries).toHaveLength(1);
  });

  test("that was cut short is not mixed with a later export", async () => {
    const { source, target, workspace } = await cutShort();
    await workspace.set("more", 1);
    const later = await exportOf(source);
    expect(outcomes(await importInto(target, later))).toEqual(["busy"]);
    target.passTime(SETTLING_MS);
    await target.sweep();
    await importInto(target, later);
    expect(await readEverything(target)).toEqual(await readEverything(source));
  });

  test.each([
    [{ workspaces_per_tenant: 1 }, "workspaces_per_tenant"],
    [{ value_bytes: 10 }, "value_bytes"],
    [{ rlm_jobs_per_tenant: 1 }, "rlm_jobs_per_tenant"],
    [{ stored_bytes_per_tenant: 1000 }, "stored_bytes_per_tenant"],
    [{ request_body_bytes: 700 }, "request_body_bytes"],
  ])("stops at the limit %j, and names it", async (limits, name) => {
    const source = service();
    for (const n of "ab") await (await openWorkspace(source, n)).set("a", "more than ten bytes");
    for (const _ of "ab") await jobsOf(source).start();
    await expect(importInto(service({ limits }), await exportOf(source))).rejects.toThrow(name);
  });
});

describe("a file", () => {
  async function smallExport() {
    const source = service();
    await (await openWorkspace(source)).set("a", "first");
    await uploadContext(source, "some text");
    await jobsOf(source).run();
    return { source, file: await exportOf(source) };
  }

  test("that is damaged is refused before anything is written", async () => {
    const { file } = await smallExport();
    const lines = linesOf(file);
    const text = lines.join("\n");
    const entries = entriesOf(file);
    const target = service();
    for (const [path, reason] of [
      [fileOf(lines.slice(0, -1).join("\n")), /cut short/],
      [fileOf(text.slice(0, -30)), /damaged at line \d+\. It is not a JSON/],
      [fileOf(text.replaceAll("Seven", "Eight")), /have changed/],
      [fileOf(lines.toSpliced(-2, 1).join("\n")), /have changed/],
      [fileOf(`${text}\n${text}`), /more after the last line/],
      [fileOf(text.replace('"version":1', '"version":2')), /version 2.+Upgrade/],
      [fileOf(""), /not a file from aar export/],
      [fileOf("a,b\n1,2\n"), /not a file from aar export/],
      [fileOf(Buffer.from(`\uFEFF${text}`, "utf16le")), /not UTF-8/],
      [sealed(entries.map((e) => (e.base64 ? { ...e, base64: "AAAA", size: 3 } : e))), /digest/],
      [sealed(entries.slice(1)), /belongs to no/],
    ] as const) {
      await expect(importInto(target, path)).rejects.toThrow(reason);
    }
    expect(await tracesOf(target)).toEqual([]);
  });

  test("with a byte-order mark, CRLF and blank lines is still the same export", async () => {
    const { source, file } = await smallExport();
    const target = service();
    await importInto(target, fileOf(`\uFEFF${linesOf(file).join("\r\n")}\r\n\r\n`));
    expect(await readEverything(target)).toEqual(await readEverything(source));
  });

  test("cannot make the server write outside the caller's tenant, or an unreadable job", async () => {
    const { source, file } = await smallExport();
    const entries = entriesOf(file);
    const [workspace, context, job, record] = ["workspace", "context", "job", "record"].map(
      (type) => entries.find((entry) => entry.type === type),
    );
    const changed = (entry, value) => ({
      ...entry,
      head: { ...entry.head, value: { ...entry.head.value, ...value } },
    });
    const target = service();
    const others = async () =>
      (await scan(target.storage)).filter((l) => !l.includes(target.tenant));
    const before = await others();
    for (const bad of [
      [changed(context, { id: `../${source.tenant}/contexts` })],
      [changed(context, { id: "meta" })],
      [changed(job, { id: `../${source.tenant}` })],
      [changed(job, { membership: { groupId: "batch-a", number: 0 } })],
      [changed(job, { progress: { phase: "pending_model_call", call: job.head.value.steps[0] } })],
      [changed(job, { steps: null })],
      [changed(workspace, { revision: 5 })],
      [changed(workspace, { name: "e\u0301" })],
      [workspace, { ...record, shard: 1 }],
      [workspace, { ...record, key: "../../value/a1/a" }],
      [workspace, { ...record, pk: "tenants" }],
      [job, record],
      [{ type: "key", hash: "../x", record: record.record }],
      [{ type: "deleted-job", id: "batch-a.1" }],
      [null],
    ]) {
      const result = await target.call("aar_data_import", { entries: bad });
      expect([bad, codeOf(result)]).toEqual([bad, "validation/INVALID_ARGUMENT"]);
    }
    expect(await others()).toEqual(before);
    expect(await readEverything(target)).toEqual(await readEverything(service()));
  });
});
