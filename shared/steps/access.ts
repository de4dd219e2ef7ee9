import type { Access } from "../storage/access.js";

export const STEP_ACCESS: readonly Access[] = [
  "state:get",
  "state:query",
  "state:put",
  "state:delete",
  "state:check",
  "state:add",
  "blobs:get",
  "blobs:put",
];

/** A shard's step also claims and commits, which takes idempotency keys. */
export const SHARD_ACCESS: readonly Access[] = [
  ...STEP_ACCESS,
  "idempotency:get",
  "idempotency:put",
  "executors:invoke",
];
