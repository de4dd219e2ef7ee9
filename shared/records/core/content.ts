import { digestOfBytes } from "../../domain/digest.js";
import { failure } from "../../domain/failure.js";
import { Interruption, type TenantRequest } from "./request.js";

/** Names a blob within its owner: one job, or one lifetime of a workspace or a context. */
export interface ContentRef {
  readonly digest: string;
  readonly sizeBytes: number;
}

export function contentRef(content: string | Uint8Array): ContentRef {
  return { digest: digestOfBytes(content), sizeBytes: Buffer.byteLength(content) };
}

export function ownerPrefix(tenant: string, owner: string): string {
  // An imported record can name any owner, and none may read as a path.
  if (!/^[\w-]+$/.test(owner)) throw contentDamaged();
  return `${tenant}/${owner}/`;
}

export function blobKey(tenant: string, owner: string, digest: string): string {
  if (!/^sha256:[0-9a-f]{64}$/.test(digest)) throw contentDamaged();
  return ownerPrefix(tenant, owner) + digest.replace("sha256:", "");
}

export function ownerOfBlob(key: string): string {
  return key.split("/")[1] ?? "";
}

/** Reads content that a committed record refers to. Damaged content is never returned. */
export async function readContent(
  request: TenantRequest,
  owner: string,
  digest: string,
): Promise<Buffer> {
  const bytes = await request.blobs.get(blobKey(request.tenant, owner, digest));
  if (bytes === undefined || digestOfBytes(bytes) !== digest) throw contentDamaged();
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export async function readJsonContent<T>(
  request: TenantRequest,
  owner: string,
  digest: string,
): Promise<T> {
  return JSON.parse((await readContent(request, owner, digest)).toString()) as T;
}

export function contentDamaged(): Interruption {
  const message =
    "Stored content is missing or does not match its digest. Tell the operator, who can restore it from a backup.";
  return new Interruption(failure("CONTENT_DAMAGED", message));
}

export function isContentDamaged(error: unknown): boolean {
  return error instanceof Interruption && error.failure.code === "CONTENT_DAMAGED";
}
