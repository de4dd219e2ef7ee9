// The least that a durable, idempotent server can do: no token, validation, history or log.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { open } from "lmdb";

const [port, path] = process.argv.slice(2);
const db = open({ path, overlappingSync: false, encoding: "json" });

const STEPS = {
  increment: (count = 0) => count + 1,
  start: (_none, { query }) => ({ phase: "pending", query }),
  claim: (job) => job.phase === "pending" && { ...job, phase: "claimed", ticket: randomUUID() },
  commit: (job, { ticket, output }) =>
    job.ticket === ticket && { ...job, phase: "succeeded", answer: output },
};

function once(key, step, id, input) {
  return db.transaction(() => {
    const earlier = db.get(`key/${key}`);
    if (earlier !== undefined) return earlier;
    const state = STEPS[step](db.get(id), input);
    db.putSync(id, state);
    db.putSync(`key/${key}`, state);
    return state;
  });
}

createServer((request, response) => {
  let body = "";
  request.on("data", (chunk) => (body += chunk));
  request.on("end", async () => {
    const [, , id, step] = request.url.split("/");
    const state = await once(request.headers["idempotency-key"], step, id, JSON.parse(body));
    response.setHeader("content-type", "application/json").end(JSON.stringify(state));
  });
}).listen(Number(port), "127.0.0.1");
