import { contextContents } from "../records/context/layout.js";
import type { WorkOf } from "../records/due-work.js";
import type { TenantRequest } from "../records/request.js";
import type { Progress } from "./progress.js";
import { purgeOwner } from "./purge.js";

export function purgeContext(
  request: TenantRequest,
  { id }: WorkOf<"purge-context">,
  deletedAt: number,
): Promise<Progress> {
  return purgeOwner(request, deletedAt, id, [contextContents(request.tenant, id)]);
}
