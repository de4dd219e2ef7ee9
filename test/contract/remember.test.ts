import { expect, test } from "vitest";
import { useExportFiles } from "../support/export-files.js";
import { useService } from "../support/service.js";
import { openWorkspace } from "../support/workflows.js";

const service = useService();
const { exportOf, importInto } = useExportFiles();

const rememberer =
  (aar) =>
  (value, more = {}) =>
    aar.call("aar_workspace_remember", { workspace_id: "notes", key: "launch", value, ...more });

test("W10 one call opens the workspace and stores the value, and a repeat changes nothing", async () => {
  const aar = service();
  const handle = { workspace_id: "notes", generation: 1, revision: 1 };
  const stored = { stored: true, handle, failure: null };
  expect(await rememberer(aar)({ a: 1, b: 2 })).toMatchObject({ ...stored, created: true });
  expect(await rememberer(aar)({ b: 2, a: 1 })).toMatchObject({ ...stored, created: false });
  const notes = await openWorkspace(aar);
  expect(await notes.values()).toEqual({ launch: { a: 1, b: 2 } });
  const [{ operation_id }] = (await notes.history()).entries;
  expect((await aar.must("aar_operation_status", { operation_id })).state).toBe("succeeded");
});

test.each(["March 3", null, 0, ""])(
  "W10 %j is replaced only once it has been seen",
  async (old) => {
    const aar = service();
    const remember = rememberer(aar);
    await remember(old);
    const refused = await remember("April 1");
    expect(refused).toMatchObject({
      stored: false,
      current_value: old,
      handle: { revision: 1 },
      failure: { category: "stale" },
    });
    const { replaces } = refused;
    expect(await remember("April 1", { replaces })).toMatchObject({ handle: { revision: 2 } });
    expect(await remember("May 5", { replaces })).toMatchObject({ current_value: "April 1" });
    expect(await (await openWorkspace(aar)).values()).toEqual({ launch: "April 1" });
  },
);

test("W10 of racing values one is stored, and the others are shown it", async () => {
  const aar = service();
  const results = await Promise.all([0, 1, 2, 3, 4, 5].map((n) => rememberer(aar.another())(n)));
  const winner = results.findIndex(({ stored }) => stored);
  const losers = results.filter((_, n) => n !== winner);
  expect(losers.map(({ current_value }) => current_value)).toEqual(Array(5).fill(winner));
});

test("a value that a restore brought back is not overwritten either", async () => {
  const aar = service();
  const notes = await openWorkspace(aar);
  await notes.set("launch", "first");
  await notes.set("launch", "second");
  await notes.restore(1);
  expect((await rememberer(aar)("third")).current_value).toBe("first");
});

test("a value that is missing or too large leaves no workspace behind", async () => {
  const aar = service();
  expect((await rememberer(aar)("x".repeat(70_000))).failure.message).toContain("value_bytes");
  await expect(rememberer(aar)(undefined)).rejects.toThrow("value");
  expect((await aar.must("aar_workspace_list")).workspaces).toEqual([]);
});

test("the history shows each write's agent beside its user, also after an import", async () => {
  const aar = service();
  await rememberer(aar)(1, { agent: "a" });
  const notes = await openWorkspace(aar);
  await notes.set("k", 1, { agent: "b" });
  await notes.apply([{ action: "delete", key: "k" }], { agent: "c" });
  await notes.restore(1, { agent: "d" });
  await notes.set("k", 2);
  const target = service();
  await importInto(target, await exportOf(aar));
  const { entries } = await target.must("aar_workspace_history", { workspace_id: "notes" });
  expect(entries.map(({ agent }) => agent)).toEqual([null, "d", "c", "b", "a"]);
  expect(new Set(entries.map(({ who }) => who))).toEqual(new Set(["tester"]));
});

test("a new workspace's near names are mentioned, and others are not", async () => {
  const aar = service();
  const open = async (workspace_id) =>
    (await aar.must("aar_workspace_open", { workspace_id })).similar_workspace_ids;
  for (const name of ["Q3 plan", "Q4 plan", "Café", "C++", "!"]) await open(name);
  expect(await open("q3-plan")).toEqual(["Q3 plan"]);
  expect([await open("cafe"), await open("C"), await open("?")]).toEqual([["Café"], [], []]);
  const { similar_workspace_ids } = await rememberer(aar)(1, { workspace_id: "Q3_Plan" });
  expect(similar_workspace_ids).toEqual(["Q3 plan", "q3-plan"]);
});

test("a value that was stored unseen is not stored again after its workspace's deletion", async () => {
  const aar = service();
  const notes = await openWorkspace(aar);
  let phase = "before";
  const wrap = ({ store }) => ({
    store: {
      get: (keys) => store.get(keys),
      async commit(writes) {
        const outcome = await store.commit(writes);
        if (phase !== "before") return outcome;
        phase = "unseen";
        return "unknown";
      },
      async query(range) {
        if (phase === "unseen") {
          phase = "deleted";
          const args = { expected_generation: 1, expected_revision: 1, idempotency_key: "k" };
          await aar.must("aar_workspace_delete", { workspace_id: notes.at.workspace_id, ...args });
        }
        return store.query(range);
      },
    },
  });
  expect((await rememberer(aar.another({ wrap }))(1)).failure?.code).toBe("REFERENCE_NOT_FOUND");
  expect(await (await openWorkspace(aar)).values()).toEqual({});
});
