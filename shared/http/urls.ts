import { MCP_PATH, withoutFinalSlash } from "./paths.js";

export const LOOPBACK_HOSTNAMES: readonly string[] = ["127.0.0.1", "localhost", "[::1]"];

export function isLoopback(url: string): boolean {
  return URL.canParse(url) && LOOPBACK_HOSTNAMES.includes(new URL(url).hostname);
}

/** Whether a token or a signing key may travel to or from this URL. */
export function isSecureUrl(url: string): boolean {
  return url.startsWith("https://") || (url.startsWith("http://") && isLoopback(url));
}

/** The address that routes are added to, from the one that a user pastes, which may end in `/mcp`. */
export function baseUrlOf(url: string): string {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new TypeError(`${JSON.stringify(url)} is not a URL like https://aar.example.com/mcp.`);
  }
  const { origin, pathname } = new URL(url);
  const path = withoutFinalSlash(pathname);
  return origin + (path.endsWith(MCP_PATH) ? path.slice(0, -MCP_PATH.length) : path);
}
