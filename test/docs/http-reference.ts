import { routePath } from "../../shared/http/paths.js";
import { STATUS_OF_CATEGORY } from "../../shared/http/rest.js";
import { DATA_ROUTES } from "../../shared/tools/data/routes.js";
import { row } from "../support/doc-tables.js";

export function httpReference(): Record<string, string[]> {
  const routes = DATA_ROUTES.map((route) => {
    const scopes = route.scopes.map((scope) => `\`${scope}\``);
    return row(
      `\`${routePath(route.name)}\``,
      route.title,
      scopes.join(route.needsAllScopes ? " and " : " or "),
    );
  });
  const statuses = Object.entries(STATUS_OF_CATEGORY).map(([category, status]) =>
    row(`\`${category}\``, status),
  );
  return {
    "data-routes": [row("Route", "Does", "Scope"), row("---", "---", "---"), ...routes],
    statuses: [row("Category", "Status"), row("---", "---"), ...statuses],
  };
}
