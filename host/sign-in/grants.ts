import * as oauth from "openid-client";
import { MCP_PATH } from "../../shared/http/paths.js";
import { AarError } from "../client/client.js";
import { discoverResource, issuerMetadata, oauthClient, signInError } from "./issuer.js";
import { changeSaved, type Session } from "./saved.js";
import { renewalTime, type Token } from "./tokens.js";

export interface MachineClient {
  readonly id: string;
  readonly secret: string;
  readonly scope?: string;
}

export function refreshSession(base: string, account: string, old?: string): Promise<Token> {
  const remedy = `Run: aar login ${base}`;
  return changeSaved(async ({ sessions }) => {
    const session = sessions[base];
    const isSame = session?.account === account;
    // Another process may have refreshed it already.
    if (isSame && session.accessToken !== old && Date.now() < session.renewAt) return session;
    if (!isSame || session.refreshToken === undefined) {
      const message = `The sign-in of ${account} has ended. ${remedy}`;
      throw new AarError("sign_in_failed", message, { status: 401 });
    }
    try {
      const client = oauthClient(await issuerMetadata(session.issuer), session.clientId);
      const tokens = await oauth.refreshTokenGrant(client, session.refreshToken, {
        resource: base + MCP_PATH,
      });
      return (sessions[base] = {
        ...session,
        accessToken: tokens.access_token,
        refreshToken: tokens.refresh_token ?? session.refreshToken,
        renewAt: renewalTime(tokens.expires_in),
      });
    } catch (error) {
      throw signInError(error, remedy);
    }
  });
}

export async function machineToken(base: string, machine: MachineClient): Promise<Token> {
  const server = await discoverResource(base);
  if (server === undefined) return { accessToken: undefined, renewAt: Infinity };
  const { resource, issuer, scopes } = server;
  const scope = machine.scope ?? scopes.join(" ");
  try {
    const client = oauthClient(await issuerMetadata(issuer), machine.id, machine.secret);
    // Cognito's scopes name the resource themselves, and its machine tokens take no audience.
    const tokens = await oauth.clientCredentialsGrant(
      client,
      scope.startsWith(`${resource}/`) ? { scope } : { scope, resource },
    );
    return { accessToken: tokens.access_token, renewAt: renewalTime(tokens.expires_in) };
  } catch (error) {
    throw signInError(error, "Check AAR_CLIENT_ID, AAR_CLIENT_SECRET and AAR_SCOPE.");
  }
}

export async function revokeSession({ issuer, clientId, refreshToken }: Session): Promise<void> {
  if (refreshToken === undefined) return;
  await oauth.tokenRevocation(oauthClient(await issuerMetadata(issuer), clientId), refreshToken);
}
