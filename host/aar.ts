#!/usr/bin/env node
import { Command } from "commander";
import { PACKAGE_VERSION } from "../shared/tools/identity.js";
import { addAdminCommand } from "./commands/admin.js";
import { addAskCommand } from "./commands/ask.js";
import { addBatchCommand } from "./commands/batch.js";
import { addCallCommand } from "./commands/call.js";
import { addContextCommand } from "./commands/context.js";
import { addDataCommands } from "./commands/data.js";
import { addDoctorCommand } from "./commands/doctor.js";
import { addJobCommand } from "./commands/job.js";
import { addLoginCommand } from "./commands/login.js";
import { addLogoutCommand } from "./commands/logout.js";
import { addServeCommand } from "./commands/serve.js";
import { addWorkCommand } from "./commands/work.js";
import { addWorkspaceCommand } from "./commands/workspace.js";
import { EXIT_CODES } from "./exit-codes.js";
import { Refusal } from "./refusal.js";
import { printable } from "./terminal.js";

// Each command imports what is heavy inside its action, so that the others start quickly.
const COMMANDS = [
  addServeCommand,
  addCallCommand,
  addDoctorCommand,
  addAskCommand,
  addWorkCommand,
  addJobCommand,
  addWorkspaceCommand,
  addLoginCommand,
  addLogoutCommand,
  addBatchCommand,
  addContextCommand,
  addDataCommands,
  addAdminCommand,
];

const program = new Command("aar")
  .description("Durable workspaces and a ledger of model calls for AI agents")
  .version(PACKAGE_VERSION);
for (const addCommand of COMMANDS) addCommand(program);

// A reader such as `head` may leave early, which is no reason to stop half way through the work.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  console.error(`error: ${printable(error instanceof Error ? error.message : String(error))}`);
  process.exitCode = error instanceof Refusal ? EXIT_CODES.refused : EXIT_CODES.error;
}
