import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Reply {
  statusCode: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
}

export async function listen(
  answer: (request: IncomingMessage, body: Buffer) => Reply | Promise<Reply>,
) {
  const server = createServer(async (request, response) => {
    try {
      const { statusCode, headers, body } = await answer(request, await buffer(request));
      response.writeHead(statusCode, headers).end(body);
    } catch (error) {
      response.writeHead(500).end(String(error));
    }
  });
  // An idle connection that closes just as it is reused would look like a lost response.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

export function jsonReply(statusCode: number, value: unknown): Reply {
  return {
    statusCode,
    headers: { "content-type": "application/json" },
    body: JSON.stringify(value),
  };
}
