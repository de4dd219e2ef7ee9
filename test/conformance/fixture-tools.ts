import { mock } from "node:test";
import { Server } from "@modelcontextprotocol/server";
import * as z from "zod";
import { startGateway } from "../../host/local/gateway.js";
import { createRouter } from "../../host/local/routes.js";
import { accept } from "../../shared/domain/decision.js";
import { createEdge } from "../../shared/http/edge.js";
import { httpSettingsSchema } from "../../shared/http/settings.js";
import { createRuntime } from "../../shared/records/core/runtime.js";
import { CATALOG } from "../../shared/tools/core/catalog.js";
import { defineTool, type Tool } from "../../shared/tools/core/tool.js";
import { openTestStorage } from "../support/storage.js";

const fixture = (name: string, input: z.ZodObject) =>
  defineTool({
    name,
    source: "",
    title: name,
    description: "A tool that the conformance suite calls by name.",
    scopes: [],
    effect: "read-only",
    access: [],
    input,
    output: z.object({ text: z.string(), failure: z.null() }),
    run: () => Promise.resolve(accept({ text: "Hello." })),
  });

/** AAR's own handlers on a loopback port, with the suite's tools in this process's catalog. */
export async function serveFixtureTools() {
  (CATALOG as Tool[]).push(
    fixture("test_simple_text", z.strictObject({})),
    // AAR sets isError only for bad arguments, so this one needs an argument that never comes.
    fixture("test_error_handling", z.strictObject({ needed: z.string() })),
  );
  const storage = await openTestStorage();
  const runtime = createRuntime({ store: storage.store, blobs: storage.blobs });
  // Each request that is left to the SDK gets a server of its own.
  const servers = mock.method(Server.prototype, "registerCapabilities").mock;
  const calls = { direct: 0, bySdk: 0 };
  const gateway = await startGateway({
    host: "127.0.0.1",
    port: 0,
    maxBodyBytes: () => runtime.limits.request_body_bytes,
    handlerFor({ port }) {
      const settings = httpSettingsSchema.parse({ publicUrl: `http://127.0.0.1:${port}` });
      const route = createRouter(createEdge({ settings, runtime, log: () => undefined }));
      return async (event) => {
        const before = servers.callCount();
        const response = await route(event);
        const body = Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8");
        if (body.includes('"tools/call"'))
          calls[servers.callCount() > before ? "bySdk" : "direct"]++;
        return response;
      };
    },
  });
  return {
    mcpUrl: `http://127.0.0.1:${gateway.address.port}/mcp`,
    calls,
    stop: () => gateway.close().then(() => storage.close()),
  };
}
