import { expect, test } from "vitest";
import { beginRequest } from "../../shared/records/core/request.js";
import { writeCheckpoint } from "../../shared/records/workspace/checkpoint.js";
import { useExportFiles } from "../support/export-files.js";
import { tracesOf } from "../support/scan.js";
import { useService } from "../support/service.js";
import { listAll, openWorkspace, times } from "../support/workflows.js";

const service = useService();
const { exportOf, importInto } = useExportFiles();
const REVISIONS = 140;
const keyOf = (revision: number) => (revision % 7 === 0 ? "rare" : "often");

test("a key's history is whole at every page size, however its checkpoints overlap", async () => {
  const aar = service();
  const notes = await openWorkspace(aar);
  for (let revision = 1; revision <= REVISIONS; revision++) await notes.set(keyOf(revision), 0);
  await aar.sweep();
  expect(await tracesOf(aar, "touch/")).toHaveLength(2);

  // Retention writes such checkpoints, and may crash before it forgets anything.
  const request = beginRequest(aar.runtime, aar.caller);
  for (const revision of [50, 20, 100, 135])
    await writeCheckpoint(request, { name: "notes", lifetime: 1 } as any, revision);
  const copy = service();
  await importInto(copy, await exportOf(aar));

  for (const [tenant, key, limit] of [
    [aar, "rare", 1],
    [aar, "rare", 200],
    [aar, "often", 17],
    [copy, "rare", 3],
  ] as const) {
    const args = { workspace_id: "notes", key, limit };
    const entries = await listAll(tenant, "aar_workspace_history", "entries", args);
    expect(entries.map(({ revision }) => revision)).toEqual(
      times(REVISIONS, (back) => REVISIONS - back).filter((revision) => keyOf(revision) === key),
    );
  }
});
