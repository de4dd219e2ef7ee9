import { CATALOG } from "../../shared/tools/core/catalog.js";
import { inputJsonSchema, outputJsonSchema } from "../../shared/tools/core/json-schemas.js";
import type { Tool } from "../../shared/tools/core/tool.js";

const code = (text: string) => `\`${text}\``;
const list = (names: readonly string[]) => names.map(code).join(", ");

function typeOf(schema: any): string {
  if (schema.enum) return list(schema.enum);
  if (Array.isArray(schema.type)) return "any JSON";
  if (schema.type === "array") return `list of ${typeOf(schema.items)}`;
  if (schema.properties) return code(`{${Object.keys(schema.properties).join(", ")}}`);
  return schema.maximum === undefined ? schema.type : `${schema.type}, at most ${schema.maximum}`;
}

function argumentRows(tool: Tool): string[] {
  const { properties = {}, required = [] } = inputJsonSchema(tool);
  const rows = Object.entries<any>(properties).map(([name, schema]) => {
    const absent = "default" in schema ? code(String(schema.default)) : "";
    const meaning = name === "idempotency_key" ? "" : (schema.description ?? "");
    return `| ${code(name)} | ${typeOf(schema)} | ${required.includes(name) ? "Required" : absent} | ${meaning} |`;
  });
  return rows.length === 0
    ? []
    : ["| Argument | Type | Default | Meaning |\n|---|---|---|---|", ...rows, ""];
}

function section(tool: Tool): string {
  const results = Object.keys(outputJsonSchema(tool).properties ?? {});
  return [
    `## ${tool.name}\n`,
    `${tool.description}\n`,
    ...argumentRows(tool),
    `Gives ${list(results.filter((name) => !/^(failure|schema_version)$/.test(name)))}.\n`,
  ].join("\n");
}

/** The text of docs/reference/tools.md, before it is formatted. */
export function toolReference(): string {
  const overview = CATALOG.map(
    ({ name, title, scopes, effect }) =>
      `| [${code(name)}](#${name}) | ${title} | ${scopes.map(code).join(" or ") || "Any"} | ${effect} |`,
  );
  return `# Tools

<!-- Generated from the catalog by \`npx vitest run test/docs --update\`. -->

Each tool is served over MCP and at \`POST /v1/tools/<name>\`. Every result also has \`failure\`, which is null unless the call was refused. \`GET /v1/openapi.json\` has the full schemas, and [Guarantees](guarantees.md) has the rules. Give each new request an \`idempotency_key\` with a random suffix, and send it again only to retry that request.

| Tool | Does | Scope | Effect |
|---|---|---|---|
${overview.join("\n")}

${CATALOG.map(section).join("\n")}`;
}
