import { App, Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
import { SettingsError, type StageSettingsInput } from "./settings.js";
import { AarStage } from "./stage.js";

type Stages = Record<string, StageSettingsInput>;

function stagesOf({ node }: App): Stages {
  // `--context stages=...` arrives as text.
  const context: unknown = node.tryGetContext("stages");
  const stages: unknown = typeof context === "string" ? JSON.parse(context) : context;
  if (typeof stages === "object" && stages !== null && Object.keys(stages).length > 0) {
    return stages as Stages;
  }
  throw new SettingsError('context.stages needs an entry for each stage, such as "acme-prod".');
}

export const app: App = new App();
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
try {
  for (const [name, settings] of Object.entries(stagesOf(app))) new AarStage(app, name, settings);
} catch (error) {
  if (!(error instanceof SettingsError)) throw error;
  console.error(`The stage settings in cdk.json are not valid.\n${error.message}`);
  process.exit(1);
}
