import type * as z from "zod";
import type { Decision } from "../../domain/decision.js";
import type { Failure } from "../../domain/failure.js";
import type { TenantRequest } from "../../records/core/request.js";
import type { Access } from "../../storage/access.js";

import { detailArgument, type Omissions } from "./brief.js";

export const SCOPES = ["aar:workspace", "aar:rlm"] as const;
export type Scope = (typeof SCOPES)[number];

export interface ToolRequest extends TenantRequest {
  /** Equal for two requests exactly when they are identical in the contract's sense. */
  requestHash(): string;
  /** For a tool that takes no idempotency key. It stays the same if the tool has to run again. */
  ownKey(): string;
}

export interface ToolResult {
  readonly failure: Failure | null;
  readonly replayed?: boolean | null;
  readonly [field: string]: unknown;
}

/** The one definition from which MCP, REST, OpenAPI, IAM and the client's types are derived. */
export interface Tool<
  Name extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Output extends z.ZodObject = z.ZodObject,
> {
  readonly name: Name;
  /** The module that exports it, under `shared/tools/`. Its Lambda function loads only that. */
  readonly source: string;
  readonly title: string;
  readonly description: string;
  /** The token needs one of these. With none listed, any valid token will do. */
  readonly scopes: readonly Scope[];
  /** Set if the token needs every one of them. */
  readonly needsAllScopes?: true;
  readonly effect: "read-only" | "additive" | "destructive";
  readonly access: readonly Access[];
  /** If it is set, the tool also takes `detail`. The types show only the full result. */
  readonly brief?: Omissions;
  readonly input: Input;
  /** It has a nullable `failure`, and a refusal has null in each field that `refusal` leaves out. */
  readonly output: Output;
  refusal?(args: Readonly<Record<string, unknown>>): Partial<z.output<Output>>;
  /** An accepted result that leaves `failure` out has null there. */
  run(request: ToolRequest, input: z.output<Input>): Promise<Decision<Answer<z.output<Output>>>>;
}

export type Answer<Output> = Omit<Output, "failure"> & { readonly failure?: Failure | null };

export function defineTool<
  const Name extends string,
  Input extends z.ZodObject,
  Output extends z.ZodObject,
>(tool: Tool<Name, Input, Output>): Tool<Name, Input, Output> {
  if (tool.brief === undefined) return tool;
  return { ...tool, input: tool.input.extend({ detail: detailArgument }) as unknown as Input };
}

/** What any write needs: the tenant's gate, its first registration and its count of stored bytes. */
export const WRITE_ACCESS: readonly Access[] = [
  "state:get",
  "state:query",
  "state:put",
  "state:add",
];

const KEYED_WRITE_ACCESS: readonly Access[] = [
  ...WRITE_ACCESS,
  "idempotency:get",
  "idempotency:put",
];

export const CONTENT_WRITE_ACCESS: readonly Access[] = [
  ...KEYED_WRITE_ACCESS,
  "blobs:get",
  "blobs:put",
];

/** For tools that also remove single records, or depend on records that they do not write. */
export const EDIT_ACCESS: readonly Access[] = [
  ...CONTENT_WRITE_ACCESS,
  "state:delete",
  "state:check",
];

export const DELETE_ACCESS: readonly Access[] = [
  ...KEYED_WRITE_ACCESS,
  "state:delete",
  "state:check",
  "blobs:get",
  "blobs:remove",
];
