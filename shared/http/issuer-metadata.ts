import * as z from "zod";
import { withoutFinalSlash } from "./paths.js";
import { isSecureUrl } from "./urls.js";

export const ISSUER_TIMEOUT_MS = 4000;

const metadataSchema = z.looseObject({ issuer: z.string(), jwks_uri: z.url() });

export type IssuerMetadata = z.output<typeof metadataSchema>;

export class IssuerUnavailable extends Error {
  override readonly name = "IssuerUnavailable";
}

/** Reads the issuer's OpenID Connect document or, failing that, its RFC 8414 one. */
export async function fetchIssuerMetadata(issuer: string): Promise<IssuerMetadata> {
  const { origin, pathname } = new URL(issuer);
  const path = withoutFinalSlash(pathname);
  const problems: string[] = [];
  for (const url of [
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${path}`,
  ]) {
    const found = await readMetadata(url, issuer);
    if (typeof found !== "string") return found;
    problems.push(`${url} ${found}.`);
  }
  throw new IssuerUnavailable(problems.join(" "));
}

async function readMetadata(url: string, issuer: string): Promise<IssuerMetadata | string> {
  const signal = AbortSignal.timeout(ISSUER_TIMEOUT_MS);
  const response = await fetch(url, { signal, redirect: "manual" }).catch(() => undefined);
  if (response === undefined) return "could not be reached";
  const { data } = metadataSchema.safeParse(await response.json().catch(() => undefined));
  if (!response.ok) return `answered ${response.status}`;
  if (data === undefined) return "is not JSON with an issuer and a jwks_uri";
  if (data.issuer !== issuer) return `names the issuer ${JSON.stringify(data.issuer)}`;
  return isSecureUrl(data.jwks_uri) ? data : "has a jwks_uri that is not https";
}
