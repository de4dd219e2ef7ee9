import * as dynamodb from "@aws-sdk/client-dynamodb";
import * as documents from "@aws-sdk/lib-dynamodb";
import { GetObjectCommand, NoSuchKey, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { mockClient } from "aws-sdk-client-mock";
import { vi } from "vitest";
import { openAwsStorage } from "../../shared/storage/aws/open.js";
import { awsEnvironment } from "../aws/moto.js";

export const NAMES = {
  stateTable: "secret-state",
  idempotencyTable: "secret-idempotency",
  bucket: "secret-bucket",
};

export function useEndpoint(endpoint: string) {
  for (const [name, value] of Object.entries(awsEnvironment(endpoint))) vi.stubEnv(name, value);
}

export function cancelled(...codes: string[]) {
  return new dynamodb.TransactionCanceledException({
    message: "Transaction cancelled",
    $metadata: { httpStatusCode: 400 },
    CancellationReasons: codes.map((Code) => ({ Code })),
  });
}

export function awsError(name: string, httpStatusCode?: number) {
  const message = "on arn:aws:dynamodb:us-east-1:123456789012:table/secret-state";
  return Object.assign(new Error(message), { name, $metadata: { httpStatusCode } });
}

/** What happens to one commit. `apply` performs it, and throws if a condition fails. */
export type CommitFault = (apply: () => void) => void;

/** The adapters on mocked clients, with just enough of DynamoDB and S3 behind them to hold data. */
export function mockAws() {
  useEndpoint("http://127.0.0.1");
  const items = new Map<string, any>();
  const objects = new Map<string, Uint8Array>();
  const idOf = (table: string, { pk, sk }: any) => `${table}\0${pk}\0${sk}`;
  const faults = {
    commits: [] as CommitFault[],
    /** A batch read answers for this many keys of each table, and a query with this many items. */
    pageSize: Infinity,
  };
  const applied: unknown[] = [];

  function apply(actions: any[]) {
    const writes = actions.flatMap(Object.entries).map(([kind, write]: [string, any]) => ({
      ...write,
      kind,
      id: idOf(write.TableName, write.Item ?? write.Key),
    }));
    const reasons = writes.map(({ id, ConditionExpression, ExpressionAttributeValues }) =>
      !ConditionExpression || items.get(id)?.tag === ExpressionAttributeValues?.[":tag"]
        ? "None"
        : "ConditionalCheckFailed",
    );
    if (reasons.some((reason) => reason !== "None")) throw cancelled(...reasons);
    for (const { kind, id, Item } of writes) {
      if (kind === "Put") items.set(id, Item);
      if (kind === "Delete") items.delete(id);
      if (kind === "Update") throw new Error("The mock keeps no counters.");
    }
    applied.push(actions);
  }

  const tables = mockClient(documents.DynamoDBDocumentClient);
  tables.on(documents.TransactWriteCommand).callsFake(async ({ TransactItems }) => {
    const fault = faults.commits.shift() ?? ((perform) => perform());
    fault(() => apply(TransactItems));
    return {};
  });
  tables.on(documents.BatchGetCommand).callsFake(({ RequestItems }) => {
    const output: any = { Responses: {}, UnprocessedKeys: {} };
    for (const [table, { Keys }] of Object.entries<any>(RequestItems)) {
      const [read, unread] = [Keys.slice(0, faults.pageSize), Keys.slice(faults.pageSize)];
      output.Responses[table] = read
        .flatMap((key: any) => items.get(idOf(table, key)) ?? [])
        .reverse();
      if (unread.length > 0) output.UnprocessedKeys[table] = { Keys: unread };
    }
    return output;
  });
  tables.on(documents.QueryCommand).callsFake((input) => {
    const { ":pk": pk, ":prefix": sk = "" } = input.ExpressionAttributeValues;
    const after = input.ExclusiveStartKey && idOf(input.TableName, input.ExclusiveStartKey);
    const ids = [...items.keys()]
      .filter((id) => id.startsWith(idOf(input.TableName, { pk, sk })))
      .sort();
    const ahead = input.ScanIndexForward
      ? ids.filter((id) => !after || id > after)
      : ids.filter((id) => !after || id < after).reverse();
    const size = Math.min(input.Limit, faults.pageSize);
    const Items = ahead.slice(0, size).map((id) => items.get(id));
    return { Items, LastEvaluatedKey: Items.length === size ? Items.at(-1) : undefined };
  });

  const bucket = mockClient(S3Client);
  function mendBucket() {
    bucket.on(PutObjectCommand).callsFake(({ Key, Body }) => (objects.set(Key, Body), {}));
    bucket.on(GetObjectCommand).callsFake(({ Key }) => {
      if (!objects.has(Key)) throw new NoSuchKey({ message: "", $metadata: {} });
      return { Body: { transformToByteArray: async () => objects.get(Key) } };
    });
  }
  mendBucket();

  return {
    ...openAwsStorage(NAMES),
    tables,
    bucket,
    objects,
    faults,
    /** The commits that took effect. */
    applied,
    mendBucket,
    restore() {
      tables.restore();
      bucket.restore();
      vi.unstubAllEnvs();
    },
  };
}
