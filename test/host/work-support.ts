import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { AarClient } from "../../host/client/client.js";
import { openLocal } from "../../host/local/client.js";
import { runWorker } from "../../host/worker/worker.js";
import type { WorkerOptions } from "../../host/worker/worker-options.js";

export const ROUTE = { executor_kind: "command", requested_model: "host-current" };

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "aar-host-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function linesOf(path: string) {
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
}

export function eventually<T>(check: () => T | Promise<T>) {
  return vi.waitUntil(check, { timeout: 60_000, interval: 10 });
}

export function jobsOn(client: AarClient) {
  return {
    async start(query: string, more: object = {}) {
      const args = { query, idempotency_key: randomUUID(), ...ROUTE, ...more };
      return (await client.call("aar_rlm_start", args)).job!.job_id;
    },
    status: async (job_id: string) => (await client.call("aar_rlm_status", { job_id })).job!,
    trace: async (job_id: string) => (await client.call("aar_rlm_trace", { job_id })).calls!,
  };
}

/** An empty store for this test, and a worker on it that ends when it is idle. */
export async function localStore() {
  const folder = scratchFolder();
  const client = await openLocal({ data: folder });
  onTestFinished(() => client.close());
  const journalFolder = join(folder, "journals");
  const work = (executor: WorkerOptions["executor"], options: Partial<WorkerOptions> = {}) =>
    runWorker({ client, executor, route: ROUTE, until: "idle", journalFolder, ...options });
  return { folder, client, journalFolder, work, ...jobsOn(client) };
}
