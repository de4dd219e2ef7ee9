import type { CancellationReason } from "@aws-sdk/client-dynamodb";
import { StorageError, type CommitOutcome } from "../store.js";

interface SdkError {
  readonly name?: string;
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
  readonly CancellationReasons?: readonly CancellationReason[];
}

/** As exceptions, and as the reasons for a cancelled transaction. */
const BUSY: ReadonlySet<string | undefined> = new Set([
  "ThrottlingException",
  "ProvisionedThroughputExceededException",
  "RequestLimitExceeded",
  "TransactionConflict",
  "ThrottlingError",
  "ProvisionedThroughputExceeded",
]);

const NEVER_SENT: ReadonlySet<string | undefined> = new Set([
  "CredentialsProviderError",
  "ECONNREFUSED",
  "ENOTFOUND",
  "EAI_AGAIN",
]);

/** What the failure of a single TransactWriteItems attempt proves. In doubt it proves nothing. */
export function outcomeOfFailure(cause: unknown): CommitOutcome {
  const { name, code, $metadata, CancellationReasons = [] } = cause as SdkError;
  const reasons = CancellationReasons.map(({ Code }) => Code);
  if (reasons.includes("ConditionalCheckFailed")) return "condition-failed";
  if (BUSY.has(name) || reasons.some((reason) => BUSY.has(reason))) return "contended";
  const refused = $metadata?.httpStatusCode === 400 && name !== "TransactionInProgressException";
  if (refused || NEVER_SENT.has(name) || NEVER_SENT.has(code)) {
    throw new StorageError("DynamoDB did not take a commit.", { cause });
  }
  return "unknown";
}
