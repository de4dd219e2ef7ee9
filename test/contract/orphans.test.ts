import { expect, test } from "vitest";
import { SETTLING_MS } from "../../shared/records/core/request.js";
import { tracesOf } from "../support/scan.js";
import { newKey, useService } from "../support/service.js";
import { jobsOf, openWorkspace, resolveArgs, startArgs } from "../support/workflows.js";

const service = useService();
const blobsOf = (aar) => aar.storage.blobs.list(`${aar.tenant}/`, 1000);

/** The same tenant in another process, whose first commit goes through `first`. */
function withFirstCommit(aar, first) {
  let commits = 0;
  return aar.another({
    wrap: ({ store }) => ({
      store: {
        get: (keys) => store.get(keys),
        query: (range) => store.query(range),
        commit: (writes) =>
          commits++ === 0 ? first(() => store.commit(writes)) : store.commit(writes),
      },
    }),
  });
}

const losingTo = (aar, rival) => withFirstCommit(aar, (commit) => rival().then(commit));

async function settle(aar) {
  await aar.sweep();
  aar.passTime(SETTLING_MS);
  await aar.sweep();
  expect(await tracesOf(aar, `${aar.tenant}/orphans/`)).toEqual([]);
}

test("racing applies leave one receipt for each revision", async () => {
  const aar = service({ blobsApart: true });
  const notes = await openWorkspace(aar);
  const apply = (key) =>
    notes.args({ conflict_scope: "keys", changes: [{ action: "set", key, value: key }] });
  const operations = await Promise.all(
    Array.from({ length: 12 }, (_, n) => aar.another().must("aar_workspace_apply", apply(`k${n}`))),
  );
  await aar.sweep();
  expect(await blobsOf(aar)).toHaveLength(12);
  for (const { artifacts } of operations) {
    await aar.must("aar_artifact_resolve", resolveArgs(artifacts[0]));
  }
});

test("the value of an update that lost its race is stored nowhere", async () => {
  const aar = service({ blobsApart: true });
  const notes = await openWorkspace(aar);
  const args = notes.args({ action: "set", key: "k", value: "the loser's words" });
  const lost = await losingTo(aar, () => notes.set("k", 1)).call("aar_workspace_update", args);
  expect(lost.failure.code).toBe("STALE_RUNTIME_STATE");
  await aar.sweep();
  expect(await blobsOf(aar)).toHaveLength(1);
  expect(await tracesOf(aar, "the loser's words")).toEqual([]);
});

test("a restore that lost to the same restore takes nothing from the winner", async () => {
  const aar = service({ blobsApart: true });
  const notes = await openWorkspace(aar);
  await notes.set("k", 1);
  await notes.set("k", 2);
  const args = notes.args({ to_revision: 1 });
  await losingTo(aar, () => notes.restore(1)).call("aar_workspace_restore", args);
  await settle(aar);
  expect(await notes.values()).toEqual({ k: 1 });
  // Three receipts, and the winner's snapshot.
  expect(await blobsOf(aar)).toHaveLength(4);
});

test.each([
  ["applied", (commit) => commit().then(() => "unknown")],
  ["did not apply", () => Promise.resolve("unknown")],
])("a commit of unknown outcome that %s leaves the one receipt that counts", async (_, first) => {
  const aar = service({ blobsApart: true });
  const notes = await openWorkspace(aar);
  const args = notes.args({ action: "set", key: "k", value: 1 });
  const { artifacts } = await withFirstCommit(aar, first).must("aar_workspace_update", args);
  await settle(aar);
  expect(await blobsOf(aar)).toHaveLength(1);
  await aar.must("aar_artifact_resolve", resolveArgs(artifacts[0]));
});

test("a commit of unknown outcome that applies late keeps its receipt", async () => {
  const aar = service({ blobsApart: true });
  const notes = await openWorkspace(aar);
  const held: any[] = [];
  const slow = aar.another({
    wrap: ({ store }) => ({
      store: {
        get: (keys) => store.get(keys),
        async commit(writes) {
          if (held.push(writes) === 1) return "unknown";
          if (held.length === 2) await store.commit(held[0]);
          return store.commit(writes);
        },
      },
    }),
  });
  const args = notes.args({ action: "set", key: "k", value: 1 });
  const { artifacts } = await slow.must("aar_workspace_update", args);
  await settle(aar);
  await aar.must("aar_artifact_resolve", resolveArgs(artifacts[0]));
});

test("a job or a context that a twin created first leaves no second copy", async () => {
  const aar = service({ blobsApart: true });
  const query = "long ".repeat(1000);
  const part = { context_id: newKey(), part_index: 0, text: "text" };
  const race = (tool, args) => losingTo(aar, () => aar.must(tool, args)).must(tool, args);
  const { job } = await race("aar_rlm_start", startArgs({ query }));
  await race("aar_context_append", part);
  await settle(aar);
  const owners = new Set((await blobsOf(aar)).map((key) => key.split("/")[1]));
  expect(owners.size).toBe(2);
  expect((await jobsOf(aar).status(job)).pending_call.prompt).toContain(query);
});

test("a start whose response was lost keeps its text", async () => {
  const aar = service({ blobsApart: true });
  const query = "long ".repeat(1000);
  const unsure = withFirstCommit(aar, (commit) => commit().then(() => "unknown"));
  const { job } = await unsure.must("aar_rlm_start", startArgs({ query }));
  await settle(aar);
  expect((await jobsOf(aar).status(job)).pending_call.prompt).toContain(query);
});
