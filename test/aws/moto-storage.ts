import { randomUUID } from "node:crypto";
import { CreateTableCommand, DeleteTableCommand, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { CreateBucketCommand, PutBucketVersioningCommand, S3Client } from "@aws-sdk/client-s3";
import { openAwsStorage } from "../../shared/storage/aws/open.js";
import { awsEnvironment } from "./moto.js";

export async function openMotoStorage(endpoint: string) {
  const id = randomUUID();
  const names = {
    stateTable: `state-${id}`,
    idempotencyTable: `keys-${id}`,
    bucket: `blobs-${id}`,
  };
  const tables = [names.stateTable, names.idempotencyTable];
  const dynamodb = new DynamoDBClient({ endpoint });
  const s3 = new S3Client({ endpoint });
  for (const TableName of tables) {
    await dynamodb.send(
      new CreateTableCommand({
        TableName,
        BillingMode: "PAY_PER_REQUEST",
        AttributeDefinitions: [
          { AttributeName: "pk", AttributeType: "S" },
          { AttributeName: "sk", AttributeType: "S" },
        ],
        KeySchema: [
          { AttributeName: "pk", KeyType: "HASH" },
          { AttributeName: "sk", KeyType: "RANGE" },
        ],
      }),
    );
  }
  await s3.send(new CreateBucketCommand({ Bucket: names.bucket }));
  await s3.send(
    new PutBucketVersioningCommand({
      Bucket: names.bucket,
      VersioningConfiguration: { Status: "Enabled" },
    }),
  );
  const env: Record<string, string> = {
    ...awsEnvironment(endpoint),
    AAR_STATE_TABLE: names.stateTable,
    AAR_IDEMPOTENCY_TABLE: names.idempotencyTable,
    AAR_BUCKET: names.bucket,
  };
  return {
    // moto queues requests behind one lock, so a race of 50 can outlast the usual time-out.
    ...openAwsStorage({ ...names, timeoutMs: 120_000 }),
    serve: { args: [] as string[], env },
    async close() {
      for (const TableName of tables) await dynamodb.send(new DeleteTableCommand({ TableName }));
    },
  };
}
