import type { VNode } from "preact";
import { ask, Refusal, resultOf } from "../api.js";
import { Confirm } from "../parts/confirm.js";

const MAX_ATTEMPTS = 10;

export function CancelJob({ id, onClose }: { id: string; onClose: () => void }): VNode {
  return (
    <Confirm
      title="Cancel this job?"
      verb="Cancel the job"
      action={(key) => cancel(id, key)}
      onClose={onClose}
    >
      <p>
        It will offer no more calls, and cannot be resumed. Its outputs stay. A call that a host has
        already claimed may still run and be paid for.
      </p>
    </Confirm>
  );
}

/** A worker may move the job between the read and the cancel. */
async function cancel(job_id: string, key: string): Promise<unknown> {
  for (let attempt = 1; ; attempt++) {
    const { revision, phase } = await ask("aar_rlm_status", "job", { job_id });
    if (phase === "cancelled" || phase === "cancel_requested") return;
    try {
      const idempotency_key = `${key}-${revision}`;
      return await resultOf("aar_rlm_cancel", {
        job_id,
        expected_revision: revision,
        idempotency_key,
      });
    } catch (error) {
      const isConflict = error instanceof Refusal && error.failure.category === "conflict";
      if (!isConflict || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}
