import type { Batch } from "../api.js";
import { counted } from "../format.js";

export interface Step {
  readonly advice: string;
  readonly command?: string;
}

export function settleUnknown(jobId: string): Step {
  return {
    advice:
      "The call may have run, and AAR will not offer it again. Look it up in the provider's log, then record its output, or --failed if it gave none.",
    command: `aar job reconcile ${jobId} --output FILE`,
  };
}

export function settleOpenTicket(jobId: string): Step {
  return {
    advice:
      "If its worker stopped, start that worker again, and it will report from its journal. If the host is gone for good, record what the provider's log shows.",
    command: `aar job reconcile ${jobId} --host-gone --output FILE`,
  };
}

export function settleUnknownMembers(flag: "--parent" | "--batch", id: string): Step {
  return {
    advice:
      "These calls may have run, and AAR will not offer them again. Look each up in the provider's log, then record it with aar job reconcile.",
    command: `aar job list ${flag} ${id} --phase indeterminate`,
  };
}

/** What went wrong with a batch and how to go on, unless it needs nothing or has been retried. */
export function batchTrouble(batch: Batch): (Step & { readonly what: string }) | undefined {
  const { batch_id: id, phase, stop_reason: reason, rows } = batch;
  if (batch.retried_by !== null) return undefined;
  if (batch.failure_code === "BATCH_ROW_INVALID") {
    const what = batch.failure_message ?? "A row is invalid.";
    return { what, advice: "Mend the input file, and run the batch again." };
  }
  const unrun = reason === "cancelled" ? 0 : rows.cancelled + rows.not_run;
  if (phase !== "halted" && (phase !== "finished" || rows.failed + unrun === 0)) return undefined;
  const what = [
    batch.failure_message,
    rows.failed > 0 && `${counted(rows.failed, "row")} failed.`,
    unrun > 0 && `${counted(unrun, "row")} did not run.`,
  ];
  return {
    what: what.filter(Boolean).join(" "),
    advice: "A retry keeps every answer, and runs only the rest. Add your executor's flags.",
    command: `aar batch retry ${id} --out FILE`,
  };
}
