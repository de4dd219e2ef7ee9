import { createHash, randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { exportTo } from "../../host/cli/data/export.js";
import { importFrom } from "../../host/cli/data/import.js";
import { clientOf } from "./tenant-data.js";

export function useExportFiles() {
  const folder = mkdtempSync(join(tmpdir(), "aar-exports-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const newPath = () => join(folder, `${randomUUID()}.jsonl`);
  const fileOf = (content: string | Uint8Array) => {
    const path = newPath();
    writeFileSync(path, content);
    return path;
  };
  const linesOf = (path: string) => readFileSync(path, "utf8").trimEnd().split("\n");
  return {
    folder,
    newPath,
    fileOf,
    linesOf,
    entriesOf: (path: string) =>
      linesOf(path)
        .slice(1, -1)
        .map((line) => JSON.parse(line)),
    /** A file with a right digest, made as docs/reference/export.md says. */
    sealed(entries: object[]) {
      const lines = [{ format: "aar-export", version: 1 }, ...entries];
      const text = lines.map((line) => `${JSON.stringify(line)}\n`).join("");
      const digest = `sha256:${createHash("sha256").update(text).digest("hex")}`;
      return fileOf(`${text}${JSON.stringify({ type: "end", digest })}\n`);
    },
    async exportOf(service) {
      const path = newPath();
      await exportTo(clientOf(service), path);
      return path;
    },
    importInto: (service, path: string) => importFrom(clientOf(service), path),
  };
}
