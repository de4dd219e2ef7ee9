import type { CallView, TicketView } from "../../shared/domain/job/schemas.js";

/** What the provider itself said about a call. Leave out whatever it did not. */
export interface Observed {
  readonly model?: string;
  readonly inputTokens?: number;
  readonly outputTokens?: number;
  readonly receipt?: { readonly id: string; readonly digest: string };
}

export interface Fault extends Observed {
  readonly code: string;
  /** It is stored with the job, so it must hold no secret. */
  readonly message: string;
  /** Shown on this machine only. */
  readonly detail?: string;
}

export type Outcome =
  /** `detail` is a warning, shown on this machine only. */
  | ({
      readonly outcome: "succeeded";
      readonly output: string;
      readonly detail?: string;
    } & Observed)
  /** With `stopsWorker`, every other call would fail in the same way. */
  | ({ readonly outcome: "failed_certain"; readonly stopsWorker?: boolean } & Fault)
  | ({ readonly outcome: "outcome_unknown" } & Fault);

/** The provider refused before it did any work, so the same ticket may be tried again. */
export interface NotStarted extends Fault {
  readonly outcome: "not_started";
  readonly retryAfterMs?: number;
}

export type Attempt = Outcome | NotStarted;

/** Runs one prompt, once. A string is a success, and an exception is an unknown outcome. */
export type Executor = (call: CallView, ticket: TicketView) => Promise<string | Attempt>;

/** The calls that a worker takes, in the words of the tools' arguments. */
export interface WorkerRoute {
  readonly executor_kind: string;
  readonly requested_model: string;
  readonly requested_reasoning_effort?: string;
}
