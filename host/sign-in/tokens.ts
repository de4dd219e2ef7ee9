import { decodeJwt } from "jose/jwt/decode";
import type { TokenProvider } from "../client/http.js";

export interface Token {
  readonly accessToken: string | undefined;
  readonly renewAt: number;
}

const RENEWAL_MARGIN_MS = 60_000;
const ASSUMED_LIFETIME_SECONDS = 300;

export function renewalTime(expiresInSeconds = ASSUMED_LIFETIME_SECONDS): number {
  const lifetimeMs = expiresInSeconds * 1000;
  return Date.now() + lifetimeMs - Math.min(RENEWAL_MARGIN_MS, lifetimeMs / 4);
}

/** Only a name for journals and messages. The server is what checks the token. */
export function accountOf(accessToken: string): string | undefined {
  try {
    return decodeJwt(accessToken).sub;
  } catch {
    return undefined;
  }
}

/** Renews a token that is due or was rejected, once for all the requests that wait for it. */
export function renewing(
  first: Token,
  renew: (old: string | undefined) => Promise<Token>,
): TokenProvider {
  let token = first;
  let renewal: Promise<Token> | undefined;
  return async ({ rejected }) => {
    const wasRejected = rejected !== undefined && rejected === token.accessToken;
    if (wasRejected || Date.now() >= token.renewAt) {
      renewal ??= renew(token.accessToken)
        .then((renewed) => (token = renewed))
        .finally(() => (renewal = undefined));
    }
    return (await (renewal ?? token)).accessToken;
  };
}
