export type { DataStack } from "./data-stack.js";
export type { ServiceStack } from "./service-stack.js";
export { SettingsError, type StageSettingsInput } from "./settings.js";
export { AarStage } from "./stage.js";
