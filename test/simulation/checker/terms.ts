import { hash } from "node:crypto";
import type { Call } from "./history.js";

/** The service notes a moment somewhere between a request's start and its commit. */
export interface Moment {
  readonly fromMs: number;
  readonly untilMs: number;
}

/** What a job or a group may reuse and spend, worked out from the request that started it. */
export interface Terms {
  /** Work with one space shares its answers. Without a space it shares none. */
  readonly space?: string;
  /** All of a request but its prompt: the route and the schema. */
  readonly request: string;
  /** Of the JSON that holds its output schema. Without a schema it is 0. */
  readonly schemaBytes: number;
  /** What a program's request can take at most, since its prompt only names it. */
  readonly worst?: { input_tokens: number; output_tokens: number; is_imposed?: boolean };
  readonly dedupes: boolean;
  readonly fresh?: Moment;
  readonly repays?: Moment;
  readonly maxOutputTokens: number;
  readonly maxResultBytes: number;
  readonly workId: string;
  /** In billionths of a dollar: for one token, and in all. */
  readonly price?: { readonly input: number; readonly output: number };
  readonly budget?: number;
  readonly startedAt: number;
}

/** A wide job that asks for no reuse takes no answer, and keeps its own for a job that reuses it. */
const NEVER_REUSES: Moment = { fromMs: Infinity, untilMs: Infinity };

export const nanoUsd = (usd: number) => Math.round(usd * 1e9);

const priceOf = (usd) => usd && { input: usd.input * 1000, output: usd.output * 1000 };

export const digestOf = (text: string) => `sha256:${hash("sha256", JSON.stringify(text))}`;

/** `earlier` belongs to the batch that this retries, or to the wide job that it reuses. */
export function termsOf(
  id: string,
  { args, startMs }: Call,
  place: number,
  timeMs: number,
  earlier?: Terms,
): Terms {
  const { reuse, price, budget_usd, executor_kind, output_schema } = args;
  const schema = output_schema ? JSON.stringify({ output_schema }) : "";
  const moment = { fromMs: startMs, untilMs: timeMs };
  // A retry that names no scope keeps the earlier one.
  const asked =
    reuse && (reuse.scope === undefined ? (earlier?.space ?? "shared") : `scope ${reuse.scope}`);
  const isWide = id.endsWith("-w");
  const inherited = earlier?.fresh === NEVER_REUSES ? undefined : earlier?.fresh;
  return {
    space: isWide ? (earlier?.space ?? asked ?? id) : (asked ?? earlier?.space),
    request: executor_kind ? `${executor_kind} ${schema}` : earlier!.request,
    schemaBytes: executor_kind ? schema.length : earlier!.schemaBytes,
    dedupes: reuse?.dedupe ?? earlier?.dedupes ?? false,
    fresh: isWide && !reuse && !earlier ? NEVER_REUSES : reuse?.fresh ? moment : inherited,
    repays: args.include_indeterminate ? moment : undefined,
    maxOutputTokens: args.max_output_tokens_per_call ?? earlier!.maxOutputTokens,
    maxResultBytes: args.max_result_bytes_per_call ?? earlier!.maxResultBytes,
    workId: args.work_id ?? earlier?.workId ?? id,
    price: priceOf(price) ?? earlier?.price,
    budget: budget_usd === undefined ? earlier?.budget : nanoUsd(budget_usd),
    startedAt: place,
  };
}

/** A run always reuses, and has no bounds of its own. */
export function termsOfRun(id: string, call: Call, place: number, timeMs: number): Terms {
  const { scope, fresh } = call.args;
  const bounds = { max_output_tokens_per_call: Infinity, max_result_bytes_per_call: Infinity };
  const args = { ...call.args, ...bounds, executor_kind: "program", reuse: { scope, fresh } };
  return termsOf(id, { ...call, args }, place, timeMs);
}

/** A run that pays again for unknown outcomes does so up to each of its requests. */
export function termsOfRequest(run: Terms, { args, startMs }: Call, timeMs: number): Terms {
  const repays = run.repays && { fromMs: startMs, untilMs: timeMs };
  return { ...run, repays, price: priceOf(args.price), worst: args.worst };
}
