import { expect } from "vitest";
import type { CallTool } from "./mcp-clients.js";

export async function runWorkspaceWorkflow(call: CallTool, workspace_id: string) {
  const opened = await call("aar_workspace_open", { workspace_id });
  expect(opened).toMatchObject({ created: true, handle: { generation: 1, revision: 0 } });
  expect((await call("aar_workspace_inspect", { workspace_id })).values).toEqual({});

  const value = { steps: ["draft", "review"], owner: "Zoë" };
  const update = {
    workspace_id,
    expected_generation: 1,
    expected_revision: 0,
    action: "set",
    key: "plan",
    value,
    idempotency_key: `${workspace_id} update`,
  };
  const updated = await call("aar_workspace_update", update);
  expect(updated).toMatchObject({ state: "succeeded", replayed: false, result: { value } });
  expect(await call("aar_workspace_update", update)).toEqual({ ...updated, replayed: true });

  const { operation_id, result, artifacts } = updated;
  expect(await call("aar_operation_status", { operation_id })).toMatchObject({ result, artifacts });
  const { artifact, digest, media_type, size_bytes, redacted } = artifacts[0];
  const receipt = await call("aar_artifact_resolve", {
    artifact_id: artifact.value,
    digest,
    media_type,
    size_bytes,
    redacted,
    created_by_operation_id: operation_id,
    max_bytes: size_bytes,
  });
  expect(JSON.parse(Buffer.from(receipt.content_base64, "base64").toString()).result).toEqual(
    result,
  );
  return { operation_id, values: { plan: value } };
}

function startJob(call: CallTool, idempotency_key: string, more = {}) {
  const route = { executor_kind: "host-current", requested_model: "host-current" };
  return call("aar_rlm_start", { query: "Name a colour.", idempotency_key, ...route, ...more });
}

function claimArguments(job: any) {
  return {
    job_id: job.job_id,
    call_id: job.pending_call.call_id,
    expected_revision: job.revision,
    call_spec_digest: job.pending_call.spec_digest,
    idempotency_key: `claim ${job.revision}`,
  };
}

function commitArguments(job: any, output_text: string) {
  return {
    job_id: job.job_id,
    call_id: job.active_ticket.call_id,
    expected_revision: job.revision,
    ticket_digest: job.active_ticket.ticket_digest,
    outcome: "succeeded",
    output_text,
    idempotency_key: `commit ${job.revision}`,
  };
}

/** Gives the three jobs as they end: a single call, a refinement and a cancelled one. */
export async function runJobWorkflow(call: CallTool, name: string) {
  async function answer(job: any, output: string) {
    const claimed = await call("aar_rlm_claim_model_call", claimArguments(job));
    expect(claimed).toMatchObject({ replayed: false, job: { phase: "awaiting_caller_result" } });
    return (await call("aar_rlm_commit_model_call", commitArguments(claimed.job, output))).job;
  }

  const single = await answer((await startJob(call, `${name} single`)).job, "Teal.");
  expect(single).toMatchObject({ phase: "succeeded", result: { answer: "Teal." } });

  const refinement = { strategy: "iterative_refinement", max_model_calls: 2 };
  const drafted = await answer((await startJob(call, `${name} refined`, refinement)).job, "Ochre?");
  expect(drafted.pending_call.prompt).toContain("Ochre?");
  const refined = await answer(drafted, "Ochre.");
  expect(refined).toMatchObject({ calls_committed: 2, result: { answer: "Ochre." } });

  const { job_id } = (await startJob(call, `${name} cancelled`)).job;
  const cancel = { job_id, expected_revision: 0, idempotency_key: "cancel" };
  const cancelled = (await call("aar_rlm_cancel", cancel)).job;
  expect(cancelled.phase).toBe("cancelled");
  return [single, refined, cancelled];
}
