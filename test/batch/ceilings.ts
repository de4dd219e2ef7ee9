// Prints the ceilings under load in docs/evidence.md. Time is virtual, so each run gives the same.
import { times } from "../../shared/records/core/record.js";
import { batchesOn, numberedRows, ROUTE } from "../support/batches.js";
import { newKey } from "../support/service.js";
import { answer, modelledStage, PRICED } from "./modelled-stage.js";

/** Hosts whose model answers at once. A request that finds storage too busy is counted, and sent again. */
async function ceiling(hosts: number, rows: number, terms: object) {
  const aar = modelledStage();
  const batch_id = await aar.start(numberedRows(rows), { reuse: {}, ...PRICED, ...terms });
  await aar.runShards(batch_id);
  const began = aar.world.now();
  let refusals = 0;
  async function work(host) {
    for (;;) {
      const claim = await host.call("aar_rlm_claim_next", {
        ...ROUTE,
        batch_id,
        idempotency_key: newKey(),
      });
      if (claim.failure) refusals++;
      else if (claim.ticket) await host.commit(claim, answer(claim.call.prompt));
      else return;
    }
  }
  await Promise.all(times(hosts, () => work(batchesOn(aar.another()))));
  return `${Math.round((1000 * rows) / (aar.world.now() - began))} calls a second, ${refusals} failed claims`;
}

const BUDGET = { budget_usd: 9 };
console.log(`16 hosts, no bound: ${await ceiling(16, 512, {})}`);
console.log(`16 hosts, a budget: ${await ceiling(16, 512, BUDGET)}`);
console.log(`16 hosts, a concurrency: ${await ceiling(16, 512, { concurrency: 256 })}`);
console.log(`256 hosts, a budget: ${await ceiling(256, 1536, BUDGET)}`);

const aar = modelledStage();
const { seen, invoke } = aar.provider(4);
const began = aar.world.now();
await aar.runShards(await aar.start(numberedRows(256), { executor_kind: "own" }), invoke);
const seconds = Math.round((aar.world.now() - began) / 1000);
console.log(
  `4 at once: ${seen.ran.length} calls in ${seconds} s, with ${seen.refused} turned away.`,
);
