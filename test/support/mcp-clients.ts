import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect } from "vitest";

export const CLIENT_INFO = { name: "aar-tests", version: "1.0.0" };

export type CallTool = (name: string, args: Record<string, unknown>) => Promise<any>;

/** Lists the tools first, which makes a client check each result against its output schema. */
export async function toolCaller(client: Client | ClientV1) {
  await client.listTools();
  const call: CallTool = async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    expect(result).toMatchObject({ isError: false });
    return result.structuredContent;
  };
  return { call, close: () => client.close() };
}

async function connectV2(url: string, version: string, mode: "legacy" | "auto") {
  const client = new Client(CLIENT_INFO, { versionNegotiation: { mode } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  expect(client.getNegotiatedProtocolVersion()).toBe(version);
  return toolCaller(client);
}

export const MCP_CLIENTS = {
  "2.x on 2026-07-28": (url: string) => connectV2(url, "2026-07-28", "auto"),
  "2.x on 2025-11-25": (url: string) => connectV2(url, "2025-11-25", "legacy"),
  async "1.x"(url: string) {
    const client = new ClientV1(CLIENT_INFO);
    await client.connect(new TransportV1(new URL(url)));
    return toolCaller(client);
  },
};
