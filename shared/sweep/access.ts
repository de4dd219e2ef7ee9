import type { Access } from "../storage/access.js";

/** The sweeper finishes every kind of work that a commit left owing, erasure included. */
export const SWEEPER_ACCESS: readonly Access[] = [
  "state:get",
  "state:query",
  "state:put",
  "state:delete",
  "state:check",
  "state:add",
  "idempotency:get",
  "idempotency:query",
  "idempotency:put",
  "idempotency:delete",
  "blobs:get",
  "blobs:put",
  "blobs:remove",
  "blobs:remove-versions",
  "executions:start",
  "executions:describe",
];
