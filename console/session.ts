import { AarError, type TokenProvider } from "../host/client/index.js";
import type { IssuerAccess } from "../shared/http/console.js";

interface Tokens {
  readonly access_token: string;
  readonly refresh_token?: string;
}

interface Attempt {
  readonly state: string;
  readonly verifier: string;
  readonly view: string;
}

const [TOKENS, ATTEMPT, SIGNED_OUT] = ["aar.tokens", "aar.attempt", "aar.signed-out"];

/** The authorization code flow with PKCE. Tokens stay in this tab, and end with it. */
export class Session {
  private renewal: Promise<void> | undefined;

  constructor(
    private readonly access: IssuerAccess,
    private readonly onEnd: (reason: string) => void,
  ) {}

  get isSignedIn(): boolean {
    return saved(TOKENS) !== undefined;
  }

  async begin(): Promise<void> {
    const { authorizationUrl, clientId, redirectUrl, resource, scopes } = this.access;
    // The issuer sends people back to one origin, and only that one's storage has the verifier.
    if (new URL(redirectUrl).origin !== location.origin) {
      return location.assign(redirectUrl + location.hash);
    }
    const attempt: Attempt = { state: randomText(), verifier: randomText(), view: location.hash };
    sessionStorage.setItem(ATTEMPT, JSON.stringify(attempt));
    const digest = await crypto.subtle.digest(
      "SHA-256",
      new TextEncoder().encode(attempt.verifier),
    );
    const prompt = [
      // The issuer's own cookie would otherwise sign the same person straight back in.
      ...(localStorage.getItem(SIGNED_OUT) ? ["login"] : []),
      ...(scopes.includes("offline_access") ? ["consent"] : []),
    ].join(" ");
    const url = new URL(authorizationUrl);
    const query = {
      response_type: "code",
      client_id: clientId,
      redirect_uri: redirectUrl,
      resource,
      scope: scopes.join(" "),
      state: attempt.state,
      code_challenge: base64url(new Uint8Array(digest)),
      code_challenge_method: "S256",
      ...(prompt && { prompt }),
    };
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    location.assign(url);
  }

  /** Takes the issuer's answer out of the address, if it is there. It throws why a sign-in failed. */
  async finish(): Promise<void> {
    const answer = new URLSearchParams(location.search);
    if (!answer.has("code") && !answer.has("error")) return;
    const attempt = saved<Attempt>(ATTEMPT);
    sessionStorage.removeItem(ATTEMPT);
    history.replaceState(null, "", location.pathname + (attempt?.view ?? ""));
    const { issuer, redirectUrl } = this.access;
    if (answer.get("state") !== attempt?.state || (answer.get("iss") ?? issuer) !== issuer) {
      throw new Error("That sign-in was not started in this tab, so it was ignored.");
    }
    const code = answer.get("code");
    if (code === null) throw refusal(Object.fromEntries(answer));
    await this.grant({
      grant_type: "authorization_code",
      code,
      code_verifier: attempt.verifier,
      redirect_uri: redirectUrl,
    });
    localStorage.removeItem(SIGNED_OUT);
  }

  readonly token: TokenProvider = async ({ rejected }) => {
    if (rejected !== undefined && rejected === saved<Tokens>(TOKENS)?.access_token) {
      // A refresh token may be good for one use, so requests that fail together share a renewal.
      await (this.renewal ??= this.renew().finally(() => (this.renewal = undefined)));
    }
    return saved<Tokens>(TOKENS)?.access_token;
  };

  async signOut(): Promise<void> {
    const token = saved<Tokens>(TOKENS)?.refresh_token;
    localStorage.setItem(SIGNED_OUT, "true");
    this.end("You are signed out.");
    const { revocationUrl } = this.access;
    if (token === undefined || revocationUrl === undefined) return;
    const answer = await this.post(revocationUrl, { token }).catch(() => undefined);
    if (!answer?.ok)
      this.onEnd("You are signed out here, but the issuer did not revoke the token.");
  }

  private end(reason: string): void {
    sessionStorage.removeItem(TOKENS);
    this.onEnd(reason);
  }

  private async renew(): Promise<void> {
    const refresh_token = saved<Tokens>(TOKENS)?.refresh_token;
    try {
      if (refresh_token) return await this.grant({ grant_type: "refresh_token", refresh_token });
    } catch (error) {
      if (error instanceof AarError) throw error;
    }
    this.end("Your sign-in has ended.");
  }

  /** An outage is an AarError, which the client retries. */
  private async grant(form: Record<string, string>): Promise<void> {
    const { tokenUrl, resource, issuer } = this.access;
    const answer = await this.post(tokenUrl, { ...form, resource }).catch(() => undefined);
    if (answer === undefined || answer.status === 429 || answer.status >= 500) {
      const message = `No token came from ${issuer}. It is down, or does not allow requests from ${location.origin}.`;
      throw new AarError("unreachable", message, { retryable: true });
    }
    const body = (await answer.json()) as Record<string, string | undefined>;
    const { access_token, refresh_token = form.refresh_token } = body;
    if (access_token === undefined) throw refusal(body);
    // A renewal that ends after a sign-out must not undo it.
    if (form.refresh_token && !this.isSignedIn) return;
    sessionStorage.setItem(TOKENS, JSON.stringify({ access_token, refresh_token }));
  }

  private post(url: string, form: Record<string, string>): Promise<Response> {
    const body = new URLSearchParams({ ...form, client_id: this.access.clientId });
    return fetch(url, { method: "POST", body, signal: AbortSignal.timeout(15_000) });
  }
}

function refusal({ error, error_description }: Record<string, string | undefined>): Error {
  return new Error(`The issuer refused the sign-in: ${error_description ?? error}.`);
}

function saved<Value>(key: string): Value | undefined {
  return (JSON.parse(sessionStorage.getItem(key) ?? "null") as Value | null) ?? undefined;
}

function randomText(): string {
  return base64url(crypto.getRandomValues(new Uint8Array(32)));
}

function base64url(bytes: Uint8Array): string {
  const base64 = btoa(String.fromCharCode(...bytes));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
