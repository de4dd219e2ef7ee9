import * as z from "zod";
import { contextShape } from "../../domain/context/shapes.js";
import { accept, type Decision, refuse } from "../../domain/decision.js";
import { invalidArgument } from "../../domain/failure.js";
import { count, digest, issuedId, name, shortText, text } from "../../domain/fields.js";
import {
  batchIdShape,
  batchShape,
  runIdShape,
  runShape,
  wideJobIdShape,
  wideJobShape,
} from "../../domain/group/shapes.js";
import { jobShape, timeShape } from "../../domain/job/shapes.js";
import { whyNotStorable } from "../../domain/json-value.js";
import { type Envelope, RECORD_FORMAT, type Stored } from "../core/record.js";
import { upgradedGroup } from "../core/upgrade.js";
import { MAX_HOLDERS } from "../job/answers/layout.js";
import { workspaceShape } from "../workspace/shapes.js";

/** Below DynamoDB's item size by the room that keys take. */
const MAX_RECORD_BYTES = 390 * 1024;
/** An entry may hold a workspace's deepest value inside its own structure. */
const LEVELS_AROUND_A_VALUE = 8;
const MAX_BLOB_BYTES = 64 * 1024 * 1024;

function envelope<T>(value: z.ZodType<T>): z.ZodType<Envelope<T>> {
  return z
    .strictObject({
      format: z.int().min(1).max(RECORD_FORMAT, "is from a newer release of AAR"),
      createdAt: timeShape,
      updatedAt: timeShape,
      by: text,
      value,
    })
    .refine(
      (record) => Buffer.byteLength(JSON.stringify(record)) <= MAX_RECORD_BYTES,
      "too large",
    ) as z.ZodType<Envelope<T>>;
}

const jobIdShape = z.string().regex(/^job-[a-z0-9]{1,64}$/);
const coreJobShape = jobShape.extend({ id: jobIdShape, membership: z.never().optional() });

/** A unit is a workspace, a context, a job or a batch. Its records and blobs follow its head. */
const headSchema = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("workspace"),
    head: envelope(workspaceShape),
    /** For people and other programs. An import works the values out from the history. */
    values: z.unknown().optional(),
  }),
  z.strictObject({ type: z.literal("context"), head: envelope(contextShape) }),
  z.strictObject({ type: z.literal("job"), head: envelope(coreJobShape) }),
  z.strictObject({
    type: z.literal("wide-job"),
    head: envelope(wideJobShape),
  }),
  z.strictObject({ type: z.literal("run"), head: envelope(runShape) }),
  z.strictObject({
    type: z.literal("batch"),
    head: envelope(batchShape),
  }),
]);

const recordSchema = z.strictObject({
  type: z.literal("record"),
  /** Which of the unit's ranges holds it. */
  shard: count,
  key: shortText(200),
  record: envelope(z.unknown()),
  counters: z.record(z.string().regex(/^\w{1,64}$/), z.int()).optional(),
});

/** A blob, or the piece of it that starts at `offset`. */
const blobSchema = z.strictObject({
  type: z.literal("blob"),
  digest,
  size: count.max(MAX_BLOB_BYTES),
  offset: count,
  base64: z.base64(),
});

/** What keeps deleted things deleted, used keys used, and answers found. */
const guardSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("deleted-workspace"), name, generation: count }),
  z.strictObject({
    type: z.literal("deleted-job"),
    id: z.union([jobIdShape, wideJobIdShape, runIdShape, batchIdShape]),
  }),
  z.strictObject({
    type: z.literal("answer"),
    hash: z.string().regex(/^[0-9a-f]{32}$/),
    holders: z
      .array(z.strictObject({ jobId: issuedId, stepIndex: count }))
      .min(1)
      .max(MAX_HOLDERS),
  }),
  z.strictObject({
    type: z.literal("key"),
    hash: z.string().regex(/^[0-9a-f]{32}$/),
    record: envelope(z.looseObject({ requestHash: text, ids: z.looseObject({}) })),
  }),
]);

const entrySchema = z.discriminatedUnion("type", [
  headSchema,
  recordSchema,
  blobSchema,
  guardSchema,
]);

export type HeadEntry = z.output<typeof headSchema>;
export type RecordEntry = z.output<typeof recordSchema>;
export type BlobEntry = z.output<typeof blobSchema>;
export type GuardEntry = z.output<typeof guardSchema>;
/** One line of an export. docs/reference/export.md describes each kind. */
export type Entry = z.output<typeof entrySchema>;

/** Tells an exporter to take back the last head and all since: that unit changed under it. */
export const DISCARD = { type: "discard" } as const;

export function isHead(entry: { readonly type: string }): entry is HeadEntry {
  return "head" in entry;
}

export function isContent(entry: { readonly type: string }): entry is RecordEntry | BlobEntry {
  return entry.type === "record" || entry.type === "blob";
}

/** Gives the value itself, not zod's copy, which could differ in a key such as `__proto__`. */
export function checked<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): Decision<z.output<Schema>> {
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  if (issue === undefined) return accept(value as z.output<Schema>);
  return refuse(invalidArgument(`${issue.path.join(".") || "entry"}: ${issue.message}.`));
}

const oldGroupSchema = z.looseObject({
  type: z.enum(["wide-job", "batch"]),
  head: envelope(
    z.looseObject({ spec: z.looseObject({}), progress: z.looseObject({ phase: text }).optional() }),
  ),
});

function inTodaysForm(entry: unknown): unknown {
  const old = oldGroupSchema.safeParse(entry).data;
  if (old?.head.format !== 1) return entry;
  return { ...old, head: { ...old.head, format: RECORD_FORMAT, value: upgradedGroup(old.head) } };
}

export function parseEntry(value: unknown): Decision<Entry> {
  const flaw = whyNotStorable(value, -LEVELS_AROUND_A_VALUE);
  if (flaw) return refuse(invalidArgument(`It ${flaw}.`));
  const entry = checked(entrySchema, inTodaysForm(value));
  if (!entry.ok || !("head" in entry.value)) return entry;
  const { name: sent } = entry.value.head.value as { name?: unknown };
  const isNormal = typeof sent !== "string" || sent === sent.normalize("NFC");
  return isNormal ? entry : refuse(invalidArgument("head.value.name: must be in NFC."));
}

export function envelopeOf<T>({ format, createdAt, updatedAt, by, value }: Stored<T>): Envelope<T> {
  return { format, createdAt, updatedAt, by, value };
}
