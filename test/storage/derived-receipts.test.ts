import { expect, test } from "vitest";
import { useExportFiles } from "../support/export-files.js";
import { useService } from "../support/service.js";
import { codeOf, openWorkspace, resolveArgs } from "../support/workflows.js";

const service = useService();
const { exportOf, importInto } = useExportFiles();
const blobsOf = (aar) => aar.storage.blobs.list(`${aar.tenant}/`, 100);

async function receiptsOf(aar, references) {
  const resolve = (reference) => aar.must("aar_artifact_resolve", resolveArgs(reference));
  return (await Promise.all(references.map(resolve))).map(({ content_base64 }) => content_base64);
}

async function everyKindOfChange(aar) {
  const notes = await openWorkspace(aar);
  const operations = [
    await notes.set("a", { z: [1e-7, -0, null], 10: "é\u2028", 9: "😀" }),
    await notes.update({ action: "increment", key: "n", value: 2 }),
    await notes.apply([
      { action: "delete", key: "a" },
      { action: "set", key: "b", value: null },
    ]),
    await notes.restore(1),
  ];
  return operations.map(({ artifacts }) => artifacts[0]);
}

test("the embedded store keeps a receipt's blob only if the log cannot give it again", async () => {
  const aar = service();
  const notes = await openWorkspace(aar);
  await notes.set("a", "short");
  expect(await blobsOf(aar)).toEqual([]);
  const { artifacts } = await notes.set("a", "long".repeat(2000));
  expect(await blobsOf(aar)).toEqual([expect.stringContaining(artifacts[0].digest.slice(7))]);
});

test("a stage keeps every receipt as a blob", async () => {
  const aar = service({ blobsApart: true });
  const references = await everyKindOfChange(aar);
  for (const { digest } of references)
    expect(await blobsOf(aar)).toContainEqual(expect.stringContaining(digest.slice(7)));
});

test.each([
  ["to", {}, { blobsApart: true }],
  ["from", { blobsApart: true }, {}],
])("receipts read the same after a move %s a stage", async (_, from, to) => {
  const [source, target] = [service(from), service(to)];
  const references = await everyKindOfChange(source);
  await importInto(target, await exportOf(source));
  expect(await receiptsOf(target, references)).toEqual(await receiptsOf(source, references));
});

test("A4: a receipt is not made from a log entry that has been damaged", async () => {
  const aar = service();
  const { artifacts } = await (await openWorkspace(aar)).set("a", "right");
  const spoil = (item) => item && { ...item, body: item.body.replace("right", "wrong") };
  const damaged = aar.another({
    wrap: ({ store }) => ({ store: { get: async (keys) => (await store.get(keys)).map(spoil) } }),
  });
  const result = await damaged.call("aar_artifact_resolve", resolveArgs(artifacts[0]));
  expect([codeOf(result), result.content_base64]).toEqual(["internal/CONTENT_DAMAGED", null]);
});
