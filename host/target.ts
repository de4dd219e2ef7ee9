import { Option, type Command } from "commander";
import type { AarClient } from "./client/client.js";
import { connect } from "./client/http.js";

/** Where a command's tools run. */
export interface TargetOptions {
  readonly url?: string;
  readonly data?: string;
}

export function dataOption(): Option {
  return new Option("--data <dir>", "the embedded store's folder (default: your data folder)");
}

export function withTargetOptions(command: Command): Command {
  return command
    .addOption(new Option("--url <url>", "a running server or a stage").conflicts("data"))
    .addOption(dataOption());
}

/** The one place that turns `--url` and `--data` into a client. It closes the client too. */
export async function usingClient<T>(
  target: TargetOptions,
  use: (client: AarClient) => Promise<T>,
): Promise<T> {
  const client = await openClient(target);
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}

async function openClient({ url, data }: TargetOptions): Promise<AarClient> {
  if (url !== undefined) return connect({ url, token: () => process.env.AAR_TOKEN || undefined });
  const { openLocal } = await import("./local/client.js");
  return openLocal({ data });
}
