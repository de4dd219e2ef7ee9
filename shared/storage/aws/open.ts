import type { Blobs } from "../blobs.js";
import type { Store } from "../store.js";
import { DynamoDbStore } from "./dynamodb-store.js";
import { S3Blobs } from "./s3-blobs.js";

export interface AwsStorageSettings {
  readonly stateTable: string;
  readonly idempotencyTable: string;
  readonly bucket: string;
  /** The longest that one call of a port may take, retries included. */
  readonly timeoutMs?: number;
}

/** A commit must end within the ten seconds that deletion and erasure wait for it. */
const DEFAULT_TIMEOUT_MS = 9000;

/** The region, credentials and endpoint come from the AWS SDK's usual sources. */
export function openAwsStorage(settings: AwsStorageSettings): { store: Store; blobs: Blobs } {
  const { stateTable, idempotencyTable, bucket, timeoutMs = DEFAULT_TIMEOUT_MS } = settings;
  return {
    store: new DynamoDbStore({ state: stateTable, idempotency: idempotencyTable }, timeoutMs),
    blobs: new S3Blobs(bucket, timeoutMs),
  };
}
