import type { BatchWork } from "../records/batch/work.js";
import type { TenantRequest } from "../records/request.js";
import type { Progress } from "./progress.js";

export function performBatchWork(_request: TenantRequest, work: BatchWork): Promise<Progress> {
  throw new Error(`Nothing owes ${work.kind} work.`);
}
