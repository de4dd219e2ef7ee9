import type * as z from "zod";
import { dataErase } from "./data-erase.js";
import { dataExport } from "./data-export.js";
import { dataImport } from "./data-import.js";
import { dataRelease } from "./data-release.js";
import type { Tool } from "./tool.js";

const ROUTES = [dataExport, dataImport, dataRelease, dataErase] as const;

/** Defined and executed like tools, but served over REST alone: no model is offered them. */
export const DATA_ROUTES: readonly Tool[] = ROUTES;

type AnyRoute = (typeof ROUTES)[number];
export type DataRouteName = AnyRoute["name"];
type Named<Name> = Extract<AnyRoute, { name: Name }>;
export type DataInput<Name extends DataRouteName> = z.input<Named<Name>["input"]>;
export type DataOutput<Name extends DataRouteName> = z.output<Named<Name>["output"]>;

export function findDataRoute(name: string): Tool | undefined {
  return DATA_ROUTES.find((route) => route.name === name);
}
