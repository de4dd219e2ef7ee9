import * as z from "zod";
import type { Context } from "../../domain/context/context.js";
import { anyJson, count, digest, name, text } from "../../domain/fields.js";
import { actionSchema } from "../../domain/workspace/edits.js";
import type { Workspace } from "../../domain/workspace/workspace.js";

// What an imported record must look like for the tools and the sweeper to read it. Every object is
// loose, since a record keeps the fields that no check here depends on.

/** The last moment that a Date can show. */
export const time = count.max(8.64e15);

export const jobId = z.string().regex(/^job-[a-z0-9]{1,64}$/);
export const wideJobId = z.string().regex(/^job-[a-z0-9]{1,64}-w$/);
export const batchId = z.string().regex(/^batch-[a-z0-9]{1,64}$/);
const contextId = z.string().regex(/^context-[a-z0-9-]{1,96}$/);

export const workspaceShape = z.looseObject({
  name,
  lifetime: count.min(1),
  generation: count.min(1),
  revision: count,
  changedAt: time,
  keyCount: count,
  entryBytes: count,
  lastDeleteRevision: count,
  oldestRevision: count,
}) satisfies z.ZodType<Workspace>;

export const logEntryShape = z.looseObject({
  generation: count,
  revision: count,
  operationId: text,
  cause: z.looseObject({ kind: z.enum(["update", "apply", "restore"]) }),
  receipt: z.looseObject({ digest, sizeBytes: count }),
  keys: z.array(z.looseObject({ action: actionSchema, key: name, existed: z.boolean() })),
  values: z.array(z.tuple([anyJson, anyJson])).optional(),
});

export const checkpointShape = z.looseObject({ generation: count, revision: count, digest });

export const contextShape = z.looseObject({
  name,
  id: contextId,
  partCount: count,
  highestIndex: z.int(),
  sizeBytes: count,
}) satisfies z.ZodType<Context>;

const textShape = z.looseObject({ digest, sizeBytes: count, content: text.optional() });
const reportShape = z.looseObject({ outcome: text, at: time, output: textShape.optional() });
const callShape = z.looseObject({
  stepIndex: count,
  callId: text,
  prompt: textShape,
  specDigest: digest,
  offeredAt: time,
});
const claimedCallShape = callShape.extend({
  ticket: z.looseObject({ id: text, claimKey: text, digest, claimedAt: time }),
  commit: reportShape.optional(),
  reconciliation: reportShape.optional(),
});

const routeShape = z.looseObject({ executorKind: text, model: text, effort: text.nullable() });

const jobShape = z.looseObject({
  id: text,
  revision: count,
  query: textShape,
  preview: text,
  spec: z.looseObject({
    strategy: z.enum(["single_call", "iterative_refinement"]),
    route: routeShape,
  }),
  specDigest: digest,
  steps: z.array(claimedCallShape),
  progress: z.discriminatedUnion("phase", [
    z.looseObject({
      phase: z.literal("pending_model_call"),
      call: callShape.refine((call) => !("ticket" in call), "a pending call has no ticket"),
    }),
    z.looseObject({
      phase: z.enum(["awaiting_caller_result", "cancel_requested", "failed", "indeterminate"]),
      call: claimedCallShape,
    }),
    z.looseObject({ phase: z.literal("cancelled"), call: callShape.optional() }),
    z.looseObject({ phase: z.literal("succeeded") }),
  ]),
});

export const coreJobShape = jobShape.extend({ id: jobId, membership: z.never().optional() });

export const memberShape = jobShape.extend({
  membership: z.looseObject({ groupId: text, number: count }),
});

const groupShape = z.looseObject({
  spec: z.looseObject({ strategy: text, route: routeShape }),
  context: z.looseObject({
    name,
    id: contextId,
    sizeBytes: count,
    seal: z.looseObject({ digest }),
  }),
});

export const wideJobShape = groupShape.extend({
  kind: z.literal("wide"),
  id: wideJobId,
  revision: count,
  query: textShape,
  preview: text,
  donors: z.array(wideJobId),
  progress: z.looseObject({ phase: z.string().regex(/^[a-z_]{1,32}$/) }),
});

export const batchShape = groupShape.extend({
  id: batchId,
  template: text,
  rowCount: count,
  shardCount: count,
  closesAt: time,
  checked: z.looseObject({ offset: count, line: count, row: count }),
  finishedAt: time.optional(),
});
