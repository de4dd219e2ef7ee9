import { setTimeout as sleep } from "node:timers/promises";
import type { CallView, TicketView } from "../../shared/domain/job/schemas.js";
import type { Attempt, Executor, NotStarted, Outcome } from "./executor.js";

export interface ExecutionOptions {
  readonly executor: Executor;
  readonly retryForMs: number;
  /** Ends the waiting between attempts. It never interrupts an attempt. */
  readonly signal: AbortSignal;
  readonly onRefusal: (refusal: NotStarted, delayMs: number) => void;
}

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 30_000;

/** Executes a ticket. Only a refusal before any work leads to another attempt. */
export async function executeTicket(
  call: CallView,
  ticket: TicketView,
  { executor, retryForMs, signal, onRefusal }: ExecutionOptions,
): Promise<Outcome> {
  const deadline = Date.now() + retryForMs;
  for (let backoffMs = FIRST_DELAY_MS; ; backoffMs = Math.min(2 * backoffMs, MAX_DELAY_MS)) {
    const attempt = await attemptOnce(executor, call, ticket);
    if (attempt.outcome !== "not_started") return attempt;
    const delayMs = Math.max(attempt.retryAfterMs ?? 0, backoffMs * (0.5 + Math.random() / 2));
    if (Date.now() + delayMs > deadline) {
      return { ...attempt, outcome: "failed_certain", stopsWorker: true };
    }
    onRefusal(attempt, delayMs);
    await sleep(delayMs, undefined, { signal }).catch(() => undefined);
    if (signal.aborted) return { ...attempt, outcome: "failed_certain" };
  }
}

async function attemptOnce(
  executor: Executor,
  call: CallView,
  ticket: TicketView,
): Promise<Attempt> {
  try {
    const result = await executor(call, ticket);
    if (typeof result === "string") return { outcome: "succeeded", output: result };
    if (result?.outcome === undefined) throw new TypeError("It gave no string and no outcome.");
    return result;
  } catch (error) {
    return {
      outcome: "outcome_unknown",
      code: "EXECUTOR_THREW",
      message: "The executor threw an exception, so the call may have run.",
      detail: String(error),
    };
  }
}
