import { setTimeout as sleep } from "node:timers/promises";
import {
  CreateStateMachineCommand,
  DescribeExecutionCommand,
  GetExecutionHistoryCommand,
  SFNClient,
} from "@aws-sdk/client-sfn";
import { propertiesOf, resourcesOf, type Template } from "../../infra/assembly.js";
import { awsEnvironment, startMoto } from "../moto.js";
import type { Deployment } from "./deploy.js";
import { allows, invokedArn } from "./iam.js";
import { jsonReply, listen } from "./loopback.js";

/**
 * Runs the template's state machine in a moto of its own, whose Lambda calls come back to the
 * deployment's functions. `operator` stands for the operator's function.
 */
export async function deployStateMachine(
  deployment: Deployment,
  service: Template,
  operator: (event: any) => unknown,
) {
  const { resolve } = deployment;
  const [machine] = propertiesOf(service, "AWS::StepFunctions::StateMachine");
  const role = service.Resources[machine.RoleArn["Fn::GetAtt"][0]];
  const statements = resolve(role?.Properties.Policies[0].PolicyDocument.Statement);
  const names = new Map<string, string>(
    resourcesOf(service, "AWS::Lambda::Function").map(({ id, Properties }) => [
      resolve({ "Fn::GetAtt": [id, "Arn"] }),
      Properties.Handler.replace(".handler", ""),
    ]),
  );
  /** Everything that passed between the machine and its steps. */
  const payloads: string[] = [];

  const lambda = await listen(async (request, body) => {
    const resource = invokedArn(request);
    const name = names.get(resource);
    if (name && !allows(statements, { action: "lambda:InvokeFunction", resource }))
      return jsonReply(403, { message: "The machine's role may not invoke this." });
    try {
      const event = JSON.parse(body.toString());
      const result = await (name ? deployment.invoke(name, event) : operator(event));
      if (name) payloads.push(body.toString(), JSON.stringify(result));
      return jsonReply(200, result);
    } catch (error) {
      const reply = jsonReply(200, { errorType: "Error", errorMessage: String(error) });
      return { ...reply, headers: { ...reply.headers, "x-amz-function-error": "Unhandled" } };
    }
  });
  // moto sends its own Lambda calls to this port of localhost.
  const moto = await startMoto({
    ...awsEnvironment(lambda.url),
    AWS_PROFILE: undefined,
    MOTO_PORT: new URL(lambda.url).port,
  });
  const endpoint = moto.env.AAR_TEST_MOTO;
  await fetch(`${endpoint}/moto-api/config`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ stepfunctions: { execute_state_machine: true } }),
  });
  const client = new SFNClient({ endpoint });
  const { stateMachineArn = "" } = await client.send(
    new CreateStateMachineCommand({
      name: machine.StateMachineName,
      roleArn: resolve(machine.RoleArn),
      definition: resolve(machine.DefinitionString),
    }),
  );
  Object.assign(deployment.endpoints, { states: endpoint, lambda: lambda.url });

  return {
    payloads,
    /** Waits for a batch's execution to close, and gives its status and history. */
    async ended(batchId: string) {
      const executionArn = `${stateMachineArn.replace(":stateMachine:", ":execution:")}:${batchId}`;
      for (;;) {
        const { status } = await client.send(new DescribeExecutionCommand({ executionArn }));
        if (status !== "RUNNING") {
          const { events } = await client.send(new GetExecutionHistoryCommand({ executionArn }));
          return { status, events: events ?? [] };
        }
        await sleep(500);
      }
    },
    close() {
      moto.stop();
      lambda.close();
    },
  };
}
