import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export interface RedirectListener {
  readonly port: number;
  /** The query with which the issuer sent the browser back. */
  readonly query: Promise<string>;
  close(): void;
}

export const REDIRECT_PATH = "/callback";
const WAIT_MINUTES = 10;

/** Waits on loopback for the one redirect that carries `state`. Any other request changes nothing. */
export async function listenForRedirect(port: number, state: string): Promise<RedirectListener> {
  const server = createServer();
  await once(server.listen(port, "127.0.0.1"), "listening").catch((cause: Error) => {
    throw new Error(`Cannot listen on port ${port} (${cause.message}). Choose one with --port.`);
  });
  let timer: NodeJS.Timeout | undefined;
  const query = new Promise<string>((resolve, reject) => {
    const late = new Error(`No sign-in came in ${WAIT_MINUTES} minutes.`);
    timer = setTimeout(reject, WAIT_MINUTES * 60_000, late);
    server.on("request", (request, response) => {
      const url = URL.parse(request.url ?? "", "http://localhost");
      response.setHeader("content-type", "text/plain; charset=utf-8");
      if (url?.pathname !== REDIRECT_PATH || url.searchParams.get("state") !== state) {
        response.writeHead(400).end("This is not the sign-in that aar login is waiting for.");
        return;
      }
      response.on("close", () => resolve(url.search));
      response.end("You can close this page. The terminal says whether you are signed in.");
    });
  });
  return {
    port: (server.address() as AddressInfo).port,
    query,
    close() {
      clearTimeout(timer);
      server.close().closeAllConnections();
    },
  };
}
