/** One way of using a port. A tool's IAM grants are derived from the list that it declares. */
export type Access =
  | `${"state" | "idempotency"}:${"get" | "query" | "put" | "delete" | "check" | "add"}`
  | `blobs:${"get" | "put" | "remove" | "remove-versions"}`
  | `executions:${"start" | "describe"}`
  | "executors:invoke";
