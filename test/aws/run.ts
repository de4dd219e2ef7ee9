// Runs the suites on the DynamoDB and S3 adapters, against moto. Arguments go to vitest.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { startMoto } from "./moto.js";

const moto = await startMoto();
const args = process.argv.slice(2);
const command =
  args[0] === "--cost"
    ? ["--import", "tsx", "test/aws/cost.ts"]
    : ["node_modules/vitest/vitest.mjs", "run", "--config", "vitest.aws.config.ts", ...args];
const child = spawn(process.execPath, command, {
  stdio: "inherit",
  env: { ...process.env, ...moto.env },
});
const [code] = await once(child, "exit");
moto.stop();
process.exitCode = code ?? 1;
