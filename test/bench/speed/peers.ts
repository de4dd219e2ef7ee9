import { randomUUID } from "node:crypto";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { freePort, post, scratchFolder, startProcess, type Contender } from "./contender.js";

const RESTATE = join(import.meta.dirname, "restate");
const RESTATE_PORTS = { ingress: 8080, admin: 9070, service: 9080 };

/** Both peers take `POST /<kind>/<id>/<step>` with an Idempotency-Key header. */
function contender(name: string, pids: number[], port: number): Contender {
  const call = (path: string, body: object, key: string = randomUUID()) =>
    post(port, path, body, { "idempotency-key": key });
  return {
    name,
    pids,
    counter() {
      const path = `/counter/${randomUUID()}/increment`;
      return Promise.resolve((key) => call(path, {}, key));
    },
    async job(query, output) {
      const path = `/job/${randomUUID()}`;
      await call(`${path}/start`, { query });
      const { ticket } = await call(`${path}/claim`, {});
      return (await call(`${path}/commit`, { ticket, output })).answer;
    },
  };
}

export async function startFloor() {
  const port = await freePort();
  const program = join(import.meta.dirname, "floor-server.js");
  const { pid } = await startProcess(
    [process.execPath, program, `${port}`, join(scratchFolder(), "floor.mdb")],
    { env: {} },
    () => contender("", [], port).job("", ""),
  );
  return contender("The floor", [pid], port);
}

export async function startRestate(settings = join(RESTATE, "restate.toml")) {
  if (Object.keys(networkInterfaces()).join() !== "lo") {
    throw new Error(
      "Restate calls out, so it runs only in a network namespace with loopback alone.",
    );
  }
  const { ingress, admin, service } = RESTATE_PORTS;
  const program = `node_modules/@restatedev/restate-server-linux-${process.arch}/bin/restate-server`;
  const server = await startProcess(
    [join(RESTATE, program), "--config-file", settings, "--base-dir", scratchFolder()],
    { env: { DO_NOT_TRACK: "1", RESTATE_DISABLE_TELEMETRY: "true" } },
    () => fetch(`http://127.0.0.1:${admin}/health`),
  );
  const handlers = await startProcess(
    [process.execPath, join(RESTATE, "service.js"), `${service}`],
    { env: { NODE_ENV: "production", RESTATE_LOGGING: "ERROR" } },
    async () => {
      await post(admin, "/deployments", { uri: `http://127.0.0.1:${service}` });
      await contender("", [], ingress).job("", "");
    },
  );
  return contender("Restate", [server.pid, handlers.pid], ingress);
}
