export const MCP_PATH = "/mcp";
export const TOOLS_PATH = "/v1/tools/";
export const OPENAPI_PATH = "/v1/openapi.json";
export const HEALTH_PATH = "/healthz";
export const CHALLENGE_PATH = "/.well-known/openai-apps-challenge";
export const ROOT_METADATA_PATH = "/.well-known/oauth-protected-resource";
export const METADATA_PATH = `${ROOT_METADATA_PATH}${MCP_PATH}`;

/** The GET routes of the discovery handler. */
export const DISCOVERY_PATHS: readonly string[] = [
  HEALTH_PATH,
  METADATA_PATH,
  ROOT_METADATA_PATH,
  CHALLENGE_PATH,
  OPENAPI_PATH,
];

export function withoutFinalSlash(path: string): string {
  return path.endsWith("/") ? path.slice(0, -1) : path;
}
