import { expect, test } from "vitest";
import { StorageError } from "../../shared/storage/store.js";
import { batchesOn, jsonLines, numberedRows, ROUTE } from "../support/batches.js";
import { newKey, useService } from "../support/service.js";

// What the simulator has found, each as the shortest history that shows it.

const service = useService();

/** Ports on which `get` fails from the first commit on. */
function failingAfterCommit({ store }) {
  let hasCommitted = false;
  return {
    store: {
      get: (keys) => (hasCommitted ? Promise.reject(new StorageError("down")) : store.get(keys)),
      query: (range) => store.query(range),
      commit: (writes) => store.commit(writes).finally(() => (hasCommitted = true)),
    },
  };
}

test("F9 an outage after a request's commit is indeterminate", async () => {
  const aar = batchesOn(service());
  const context_id = await aar.upload(jsonLines(numberedRows(2)));
  const args = { ...ROUTE, context_id, prompt_template: "{{n}}", idempotency_key: newKey() };
  const { failure } = await aar.another({ wrap: failingAfterCommit }).call("aar_batch_start", args);
  expect(failure).toMatchObject({ code: "STORAGE_UNAVAILABLE", certainty: "indeterminate" });
  expect((await aar.must("aar_batch_start", args)).replayed).toBe(true);
});
