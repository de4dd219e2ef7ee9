import { batchCancel } from "./batch-cancel.js";
import { batchDelete } from "./batch-delete.js";
import { batchList } from "./batch-list.js";
import { batchResults } from "./batch-results.js";
import { batchRetry } from "./batch-retry.js";
import { batchStart } from "./batch-start.js";
import { batchStatus } from "./batch-status.js";

export const BATCH_TOOLS = [
  batchStart,
  batchStatus,
  batchResults,
  batchList,
  batchCancel,
  batchRetry,
  batchDelete,
] as const;
