import { shortDigestOf } from "./digest.js";

/** Who makes a request. Several subjects share a tenant when a team claim identifies it. */
export interface Caller {
  readonly tenant: string;
  readonly subject: string;
}

export function tenantId(issuer: string, claim: string, value: string): string {
  return shortDigestOf([issuer, claim, value]);
}

/** The one tenant of a store that is used without an issuer. */
export const LOCAL_CALLER: Caller = { tenant: tenantId("local", "sub", "local"), subject: "local" };
