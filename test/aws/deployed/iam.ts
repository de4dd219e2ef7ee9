import type { IncomingMessage } from "node:http";
import { tableArn } from "./cloudformation.js";

export interface Permission {
  action: string;
  resource: string;
}

const ITEM_ACTIONS: Record<string, string> = {
  Put: "PutItem",
  Update: "UpdateItem",
  Delete: "DeleteItem",
  ConditionCheck: "ConditionCheckItem",
};

export interface AwsRequest {
  service: string;
  operation: string;
  /** What IAM would ask of the caller. This is kept apart from the stack's own table of grants. */
  needs: Permission[];
}

export function describeRequest(
  request: IncomingMessage,
  body: Buffer,
  service: string,
): AwsRequest {
  if (service === "s3") return { service, ...s3Request(request, body) };
  if (service === "lambda") {
    const needs = [{ action: "lambda:InvokeFunction", resource: invokedArn(request) }];
    return { service, operation: "Invoke", needs };
  }
  const operation = String(request.headers["x-amz-target"]).split(".")[1] ?? "";
  const input = JSON.parse(body.toString());
  if (service === "dynamodb") return { service, operation, needs: dynamoDbNeeds(operation, input) };
  return {
    service,
    operation,
    needs: [
      {
        action: `${service}:${operation}`,
        resource: input.stateMachineArn ?? input.executionArn ?? "*",
      },
    ],
  };
}

export function invokedArn({ url = "" }: IncomingMessage): string {
  return decodeURIComponent(url.split("/")[3] ?? "");
}

function dynamoDbNeeds(operation: string, input: any): Permission[] {
  const on = (action: string | undefined, table: string) => ({
    action: `dynamodb:${action}`,
    resource: tableArn(table),
  });
  if (operation === "TransactWriteItems") {
    const items: [string, any][] = input.TransactItems.flatMap(Object.entries);
    return items.map(([kind, { TableName }]) => on(ITEM_ACTIONS[kind], TableName));
  }
  const tables = input.RequestItems ? Object.keys(input.RequestItems) : [input.TableName];
  return tables.map((table) => on(operation, table));
}

function s3Request({ url = "", method }: IncomingMessage, body: Buffer) {
  const { pathname, searchParams } = new URL(url, "http://s3");
  const [, bucket, ...path] = decodeURIComponent(pathname).split("/");
  const key = path.join("/");
  const arn = `arn:aws:s3:::${bucket}`;
  const one = (operation: string, action: string, resource: string) => ({
    operation,
    needs: [{ action, resource }],
  });
  if (key && method === "GET") return one("GetObject", "s3:GetObject", `${arn}/${key}`);
  if (key && method === "PUT") return one("PutObject", "s3:PutObject", `${arn}/${key}`);
  if (searchParams.has("list-type")) return one("ListObjectsV2", "s3:ListBucket", arn);
  if (searchParams.has("versions")) return one("ListObjectVersions", "s3:ListBucketVersions", arn);
  if (!searchParams.has("delete")) return one(`${method} ${url}`, "s3:Unrecognised", arn);
  const objects = body.toString().match(/<Object>.*?<\/Object>/g) ?? [];
  return {
    operation: "DeleteObjects",
    needs: objects.map((object) => ({
      action: object.includes("<VersionId>") ? "s3:DeleteObjectVersion" : "s3:DeleteObject",
      resource: `${arn}/${/<Key>(.*?)<\/Key>/.exec(object)?.[1]}`,
    })),
  };
}

export function matches(pattern: string, value: string) {
  const parts = pattern.split("*").map((part) => part.replaceAll(/[^\w]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`).test(value);
}

/** A statement with a condition allows nothing here, since no request context is worked out. */
export function allows(statements: any[], { action, resource }: Permission) {
  const applying = statements.filter(
    ({ Action, Resource }) =>
      [Action].flat().some((pattern) => matches(pattern, action)) &&
      [Resource].flat().some((pattern) => matches(pattern, resource)),
  );
  return (
    applying.some(({ Condition }) => !Condition) &&
    applying.every(({ Effect }) => Effect === "Allow")
  );
}
