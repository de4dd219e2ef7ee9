import type { Failure } from "./failure.js";

export interface Refusal {
  readonly ok: false;
  readonly failure: Failure;
}

export type Decision<T> = { readonly ok: true; readonly value: T } | Refusal;

export function accept<T>(value: T): Decision<T> {
  return { ok: true, value };
}

export function refuse(failure: Failure): Refusal {
  return { ok: false, failure };
}
