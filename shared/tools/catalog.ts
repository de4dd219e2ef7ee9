import type * as z from "zod";
import { capabilitiesTool } from "./capabilities.js";
import type { Tool } from "./tool.js";

const TOOLS = [capabilitiesTool((): readonly Tool[] => CATALOG)] as const;

/** Every tool, in the order of `tools/list`. */
export const CATALOG: readonly Tool[] = TOOLS;

type AnyTool = (typeof TOOLS)[number];
export type ToolName = AnyTool["name"];
export type ToolInput<Name extends ToolName> = z.input<Extract<AnyTool, { name: Name }>["input"]>;
export type ToolOutput<Name extends ToolName> = z.output<
  Extract<AnyTool, { name: Name }>["output"]
>;

export function findTool(name: string): Tool | undefined {
  return CATALOG.find((tool) => tool.name === name);
}
