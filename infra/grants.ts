import { Stack } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Access } from "../shared/storage/access.js";
import type { DataStack } from "./data-stack.js";

type Target =
  "state" | "idempotency" | "bucket" | "objects" | "stateMachine" | "executions" | "executors";
type Grant = readonly [target: Target, action: string];

/** IAM authorises a transaction by the action of each item in it. */
const GRANTS: Readonly<Record<Access, readonly Grant[]>> = {
  "state:get": [["state", "dynamodb:BatchGetItem"]],
  "state:query": [["state", "dynamodb:Query"]],
  "state:put": [["state", "dynamodb:PutItem"]],
  "state:delete": [["state", "dynamodb:DeleteItem"]],
  "state:check": [["state", "dynamodb:ConditionCheckItem"]],
  "state:add": [["state", "dynamodb:UpdateItem"]],
  "idempotency:get": [["idempotency", "dynamodb:BatchGetItem"]],
  "idempotency:query": [["idempotency", "dynamodb:Query"]],
  "idempotency:put": [["idempotency", "dynamodb:PutItem"]],
  "idempotency:delete": [["idempotency", "dynamodb:DeleteItem"]],
  "idempotency:check": [["idempotency", "dynamodb:ConditionCheckItem"]],
  "idempotency:add": [["idempotency", "dynamodb:UpdateItem"]],
  // Without ListBucket, S3 answers 403 for a missing object, and lost content looks like an outage.
  "blobs:get": [
    ["objects", "s3:GetObject"],
    ["bucket", "s3:ListBucket"],
  ],
  "blobs:put": [["objects", "s3:PutObject"]],
  "blobs:remove": [
    ["objects", "s3:DeleteObject"],
    ["bucket", "s3:ListBucket"],
  ],
  "blobs:remove-versions": [
    ["objects", "s3:DeleteObjectVersion"],
    ["bucket", "s3:ListBucketVersions"],
  ],
  "executions:start": [["stateMachine", "states:StartExecution"]],
  "executions:describe": [["executions", "states:DescribeExecution"]],
  "executors:invoke": [["executors", "lambda:InvokeFunction"]],
};

export interface GrantTargets {
  readonly data: DataStack;
  readonly stateMachineArn: string;
  readonly executionArnPrefix: string;
  /** The operator's own functions. */
  readonly executorArns: readonly string[];
}

/** Exactly the statements that a list of accesses needs. */
export function accessStatements(
  access: readonly Access[],
  { data, stateMachineArn, executionArnPrefix, executorArns }: GrantTargets,
): PolicyStatement[] {
  const arns: Record<Target, string | readonly string[]> = {
    state: data.stateTable.tableArn,
    idempotency: data.idempotencyTable.tableArn,
    bucket: data.bucket.bucketArn,
    objects: data.bucket.arnForObjects("*"),
    stateMachine: stateMachineArn,
    executions: `${executionArnPrefix}:*`,
    executors: executorArns,
  };
  const actions = new Map<Target, string[]>();
  for (const [target, action] of access.toSorted().flatMap((use) => GRANTS[use])) {
    actions.set(target, [...(actions.get(target) ?? []), action]);
  }
  const statements = Array.from(
    actions,
    ([target, names]) => new PolicyStatement({ actions: names, resources: [arns[target]].flat() }),
  ).filter((statement) => statement.hasResource);
  return [...statements, ...keyStatements(access, data)];
}

function keyStatements(access: readonly Access[], data: DataStack): PolicyStatement[] {
  if (data.key === undefined || access.length === 0) return [];
  const { region } = Stack.of(data);
  const services = [`dynamodb.${region}.amazonaws.com`, `s3.${region}.amazonaws.com`];
  return [
    new PolicyStatement({
      actions: ["kms:Decrypt", ...(access.includes("blobs:put") ? ["kms:GenerateDataKey"] : [])],
      resources: [data.key.keyArn],
      conditions: { StringEquals: { "kms:ViaService": services } },
    }),
  ];
}
