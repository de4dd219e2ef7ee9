import { App } from "aws-cdk-lib";
import { BedrockExecutorStack } from "../../examples/bedrock-stack.js";
import { NightlyBatchStack } from "../../examples/nightly-batch-stack.js";
import { AarStage } from "../../infra/stage.js";

const app = new App();
for (const [name, settings] of Object.entries<any>(app.node.getContext("stages"))) {
  new AarStage(app, name, settings);
  const [tenant] = settings.batches.iamTenants;
  new NightlyBatchStack(app, "nightly", { aarStage: name, tenant, batch: { context_id: "rows" } });
}
new BedrockExecutorStack(app, "bedrock", {
  modelArns: ["arn:aws:bedrock:us-east-1::foundation-model/some.model"],
});
app.synth();
