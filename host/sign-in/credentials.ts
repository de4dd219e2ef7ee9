import { baseUrlOf } from "../../shared/http/urls.js";
import type { HttpClientOptions } from "../client/http.js";
import { readSaved } from "./saved.js";
import { accountOf, renewing } from "./tokens.js";

type Credentials = Pick<HttpClientOptions, "token" | "account">;

/** A token or a machine client from the environment, or else the saved sign-in for this server. */
export async function credentialsFor(url: string): Promise<Credentials> {
  const base = baseUrlOf(url);
  const { AAR_URL: home } = process.env;
  // With AAR_URL set, its secrets are for that server, and go to no other.
  const fromEnvironment = !home || baseUrlOf(home) === base ? environmentFor(base) : undefined;
  if (fromEnvironment) return fromEnvironment;
  const session = (await readSaved()).sessions[base];
  if (session === undefined) return {};
  const { account } = session;
  return {
    account,
    token: renewing(session, async (old) =>
      (await import("./grants.js")).refreshSession(base, account, old),
    ),
  };
}

function environmentFor(base: string): Credentials | undefined {
  const [token, id, secret, scope] = ["TOKEN", "CLIENT_ID", "CLIENT_SECRET", "SCOPE"].map(
    (name) => process.env[`AAR_${name}`]?.trim() || undefined,
  );
  if (token) return { token: () => token, account: accountOf(token) };
  if (!id && !secret) return undefined;
  if (!id || !secret) throw new Error("Set both AAR_CLIENT_ID and AAR_CLIENT_SECRET, or neither.");
  return {
    account: id,
    token: renewing({ accessToken: undefined, renewAt: 0 }, async () =>
      (await import("./grants.js")).machineToken(base, { id, secret, scope }),
    ),
  };
}
