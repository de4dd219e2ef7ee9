import { randomUUID } from "node:crypto";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { downloadContext } from "../contexts/download.js";
import { accepted } from "../refusal.js";
import { usingClient, withTargetOptions, type TargetOptions } from "../target.js";
import { printable } from "../terminal.js";
import { readTextFile } from "../text-file.js";

export function addContextCommand(program: Command): void {
  const context = program.command("context").description("store large text once");
  withTargetOptions(context.command("put"))
    .description("upload a UTF-8 file and print its context id; run it again to resume")
    .argument("<file>")
    .option("--id <id>", "the context's id (default: from the content)")
    .action(put);
  withTargetOptions(context.command("get"))
    .description("print a context's text")
    .argument("<id>")
    .action(get);
  withTargetOptions(context.command("list"))
    .description("list the contexts")
    .option("--json", "print one JSON object for each")
    .action(list);
  withTargetOptions(context.command("delete"))
    .description("delete a context that nothing uses")
    .argument("<id>")
    .action(remove);
}

async function put(file: string, options: TargetOptions & { id?: string }): Promise<void> {
  const { uploadContext } = await import("../contexts/upload.js");
  const { startProgress } = await import("../progress.js");
  await usingClient(options, async (client) => {
    const progress = startProgress("KiB");
    const context = await uploadContext(client, () => readTextFile(file), {
      contextId: options.id,
      onProgress: (sent, total) => progress.update(Math.ceil(sent / 1024), Math.ceil(total / 1024)),
    }).finally(() => progress.stop());
    console.error(`${context.size_bytes} bytes, ${context.line_count} lines, ${context.digest}`);
    console.log(context.context_id);
  });
}

function get(id: string, target: TargetOptions): Promise<void> {
  return usingClient(target, (client) =>
    pipeline(downloadContext(client, id), process.stdout, { end: false }).catch(
      (error: NodeJS.ErrnoException) => {
        if (error.code !== "EPIPE") throw error;
      },
    ),
  );
}

function list(options: TargetOptions & { json?: boolean }): Promise<void> {
  return usingClient(options, async (client) => {
    let cursor: string | undefined;
    do {
      const page = accepted(await client.call("aar_context_list", { cursor }), "contexts");
      for (const context of page.contexts) {
        const { context_id, size_bytes, line_count, sealed, created_at } = context;
        const lines = sealed ? `${line_count} lines` : "not sealed";
        const fields = [printable(context_id), `${size_bytes} bytes`, lines, created_at];
        console.log(options.json ? JSON.stringify(context) : fields.join("\t"));
      }
      cursor = page.next_cursor ?? undefined;
    } while (cursor !== undefined);
  });
}

function remove(context_id: string, target: TargetOptions): Promise<void> {
  return usingClient(target, async (client) => {
    accepted(
      await client.call("aar_context_delete", { context_id, idempotency_key: randomUUID() }),
    );
  });
}
