import { expect, test } from "vitest";
import { useMockService, WORKSPACE } from "./mock-service.js";

const service = useMockService();
const VALUE = "v".repeat(1000);

async function measureUpdate(revision: number) {
  const { tables, bucket, applied } = service.aws;
  tables.resetHistory();
  bucket.resetHistory();
  applied.length = 0;
  const result = await service.update(revision, {
    action: "set",
    key: `key-${revision}`,
    value: VALUE,
  });
  expect(result.state).toBe("succeeded");
  const objectBytes = bucket
    .calls()
    .reduce((sum, { args }) => sum + (args[0].input as any).Body.length, 0);
  return {
    dynamoDb: tables.calls().length,
    s3: bucket.calls().length,
    bytes: Buffer.byteLength(JSON.stringify(applied)) + objectBytes,
  };
}

test("an update takes two DynamoDB round trips and one S3 request, however full the workspace", async () => {
  const updates = [];
  for (let revision = 0; revision < 256; revision++) updates.push(await measureUpdate(revision));
  const { values } = await service.call("aar_workspace_inspect", WORKSPACE);
  expect(Object.keys(values)).toHaveLength(256);
  expect(JSON.stringify(values).length).toBeGreaterThan(0.98 * 262_144);

  expect(Math.max(...updates.map(({ dynamoDb }) => dynamoDb))).toBeLessThanOrEqual(2);
  expect(Math.max(...updates.map(({ s3 }) => s3))).toBe(1);
  const [empty, full] = [updates[0]!.bytes, updates.at(-1)!.bytes];
  expect(empty).toBeGreaterThan(VALUE.length);
  expect(Math.abs(full / empty - 1)).toBeLessThanOrEqual(0.1);
});
