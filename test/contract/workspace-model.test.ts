import fc from "fast-check";
import { expect, test } from "vitest";
import { useService } from "../support/service.js";
import { listAll, openWorkspace } from "../support/workflows.js";

const service = useService();
const MAX_KEYS = 3;

const key = fc.constantFrom("a", "b", "c", "d/é");
const edit = fc.oneof(
  fc.record({
    action: fc.constant("set"),
    key,
    value: fc.constantFrom(0, 7, "x", { y: [1] }, "z".repeat(5000), undefined),
  }),
  fc.record({ action: fc.constant("increment"), key, value: fc.integer({ min: -3, max: 3 }) }),
  fc.record({ action: fc.constant("delete"), key }),
);
const behind = fc.constantFrom(0, 0, 0, 0, 1, 3);
const command = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ tool: fc.constant("update"), edits: fc.tuple(edit), behind }),
  },
  {
    weight: 3,
    arbitrary: fc.record({
      tool: fc.constant("apply"),
      edits: fc.uniqueArray(edit, { minLength: 1, selector: (e) => e.key }),
      behind,
    }),
  },
  {
    weight: 5,
    arbitrary: fc.record({
      tool: fc.constant("keys"),
      edits: fc.uniqueArray(edit, { minLength: 1, maxLength: 2, selector: (e) => e.key }),
      behind: fc.nat(4),
    }),
  },
  { weight: 2, arbitrary: fc.record({ tool: fc.constant("restore"), to: fc.nat(8), behind }) },
  {
    weight: 1,
    arbitrary: fc.record({ tool: fc.constantFrom("delete", "sweep", "sweep"), behind }),
  },
);

/** The next revision in a plain list of revisions, or nothing if the command must fail. */
function modelStep(revisions, { tool, edits, to }, seen) {
  const head = revisions.at(-1);
  const isCurrent = seen === revisions.length - 1;
  if (tool === "restore") {
    if (!isCurrent || !revisions[to]) return undefined;
    const { values } = revisions[to];
    const touched = Object.keys({ ...head.values, ...values }).filter(
      (k) => JSON.stringify(head.values[k]) !== JSON.stringify(values[k]),
    );
    return { generation: head.generation + 1, values, touched };
  }
  const touched = edits.map((e) => e.key);
  const untouchedSince =
    revisions[seen].generation === head.generation &&
    revisions.slice(seen + 1).every((r) => !r.touched.some((k) => touched.includes(k)));
  if (!(tool === "keys" ? untouchedSince : isCurrent)) return undefined;
  const values = { ...head.values };
  for (const { action, key: k, value = null } of edits) {
    if (action === "increment" && k in values && !Number.isInteger(values[k])) return undefined;
    if (action === "delete") delete values[k];
    else values[k] = action === "set" ? value : (values[k] ?? 0) + value;
  }
  return Object.keys(values).length > MAX_KEYS
    ? undefined
    : { generation: head.generation, values, touched };
}

test("random commands agree with a plain model, at every revision", async () => {
  const property = fc.asyncProperty(
    fc.array(command, { minLength: 15, maxLength: 30 }),
    async (commands: any[]) => {
      const aar = service({ limits: { keys_per_workspace: MAX_KEYS } });
      let workspace = await openWorkspace(aar);
      let revisions: any[] = [{ generation: 1, values: {}, touched: [] }];
      for (const next of commands) {
        const seen = Math.max(0, revisions.length - 1 - next.behind);
        const handle = { expected_generation: revisions[seen].generation, expected_revision: seen };
        if (next.tool === "sweep") {
          await aar.sweep();
        } else if (next.tool === "delete") {
          const isCurrent = seen === revisions.length - 1;
          expect((await workspace.delete(handle)).state).toBe(isCurrent ? "succeeded" : "failed");
          if (isCurrent)
            revisions = [{ generation: revisions.at(-1).generation + 1, values: {}, touched: [] }];
          workspace = await openWorkspace(aar);
        } else {
          const expected = modelStep(revisions, next, seen);
          const operation = await {
            update: () => workspace.update({ ...next.edits[0], ...handle }),
            apply: () => workspace.apply(next.edits, handle),
            keys: () => workspace.apply(next.edits, { ...handle, conflict_scope: "keys" }),
            restore: () => workspace.restore(next.to, handle),
          }[next.tool]();
          expect(operation.state).toBe(expected ? "succeeded" : "failed");
          if (expected) revisions.push(expected);
        }
        await expectRevision(workspace, revisions, revisions.length - 1, {});
      }
      for (const at_revision of revisions.keys())
        await expectRevision(workspace, revisions, at_revision, { at_revision });
      const history = await listAll(aar, "aar_workspace_history", "entries", {
        workspace_id: "notes",
        key: "a",
        limit: 3,
      });
      expect(
        history
          .map(({ revision, changes }) => [revision, changes[0].before, changes[0].after])
          .toReversed(),
      ).toEqual(
        revisions.flatMap((r, n) =>
          r.touched.includes("a")
            ? [[n, revisions[n - 1].values.a ?? null, r.values.a ?? null]]
            : [],
        ),
      );
      const [listed] = (await aar.must("aar_workspace_list")).workspaces;
      expect(listed.size_bytes).toBe(Buffer.byteLength(JSON.stringify(revisions.at(-1).values)));
    },
  );
  // moto is much slower than the embedded store.
  const numRuns = process.env.AAR_TEST_MOTO ? 5 : 20;
  await fc.assert(property, { seed: 20_260_101, numRuns });
});

async function expectRevision(workspace, revisions, revision, selection) {
  const { generation, values } = revisions[revision];
  expect(await workspace.inspect(selection)).toEqual({
    handle: { workspace_id: "notes", generation, revision },
    values,
    failure: null,
  });
}
