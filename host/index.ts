export * from "./client/index.js";
export { openLocal, type LocalClientOptions } from "./local/client.js";
