// Installs Restate, and runs the comparison in a network namespace that has only loopback.
import { execSync, spawnSync } from "node:child_process";
import { join } from "node:path";

if (process.platform !== "linux" || Number.parseInt(process.versions.node) < 22) {
  console.error("The benchmark needs Linux, for a network namespace, and Node 22 or later.");
  process.exit(1);
}

// The package's install script would report the install to a third party.
execSync("npm ci --ignore-scripts --no-audit --no-fund", {
  cwd: join(import.meta.dirname, "restate"),
  stdio: "inherit",
});
const compare = [process.execPath, "--import", "tsx", join(import.meta.dirname, "compare.ts")];
const { status, error } = spawnSync(
  "unshare",
  ["--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...compare],
  { stdio: "inherit" },
);
if (error) throw error;
process.exitCode = status ?? 1;
