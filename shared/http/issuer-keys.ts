import { createRemoteJWKSet, errors, type JWTVerifyGetKey } from "jose";
import { fetchIssuerMetadata, ISSUER_TIMEOUT_MS, IssuerUnavailable } from "./issuer-metadata.js";

/** An unknown key id fetches the keys again, but forged ids cannot do so more often than this. */
const REFETCH_COOLDOWN_MS = 5000;

type KeySet = ReturnType<typeof createRemoteJWKSet>;

/** Finds a token's key. It throws IssuerUnavailable when the fault is not the token's. */
export function issuerKeys(issuer: string): JWTVerifyGetKey {
  let discovery: Promise<KeySet> | undefined;
  return async (header, token) => {
    let keySet: KeySet | undefined;
    try {
      keySet = await (discovery ??= discoverKeySet(issuer));
      return await keySet(header, token);
    } catch (cause) {
      if (cause instanceof errors.JWKSNoMatchingKey) throw cause;
      if (cause instanceof errors.JWKSMultipleMatchingKeys) throw cause;
      // Fresh keys go on serving through an outage. Without any, start again from the metadata.
      if (!keySet?.fresh) discovery = undefined;
      throw new IssuerUnavailable(`The keys of ${issuer} could not be read.`, { cause });
    }
  };
}

async function discoverKeySet(issuer: string): Promise<KeySet> {
  const metadata = await fetchIssuerMetadata(issuer);
  return createRemoteJWKSet(new URL(metadata.jwks_uri), {
    timeoutDuration: ISSUER_TIMEOUT_MS,
    cooldownDuration: REFETCH_COOLDOWN_MS,
  });
}
