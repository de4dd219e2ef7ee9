import { Stack, Validations } from "aws-cdk-lib";
import { PolicyDocument, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { CfnStateMachine } from "aws-cdk-lib/aws-stepfunctions";
import { Construct } from "constructs";
import { batchDefinition, MAP_LABEL } from "./batch-definition.js";

export interface BatchMachineProps {
  readonly name: string;
  /** What the ARN of each of its executions starts with. */
  readonly executionArnPrefix: string;
  readonly arn: string;
  readonly step: IFunction;
  readonly shard: IFunction;
}

/** The state machine, with a role that reaches its two functions and its own executions. */
export class BatchMachine extends Construct {
  constructor(scope: Construct, { name, arn, executionArnPrefix, step, shard }: BatchMachineProps) {
    super(scope, "BatchMachine");
    const allow = (actions: string[], resources: string[]): PolicyStatement =>
      new PolicyStatement({ actions, resources });
    const children = `${executionArnPrefix}/${MAP_LABEL}:*`;
    const statements = [
      allow(["lambda:InvokeFunction"], [step.functionArn, shard.functionArn]),
      // A Distributed Map runs each shard as an execution of this same machine.
      allow(["states:StartExecution"], [arn]),
      allow(
        ["states:DescribeExecution", "states:StopExecution"],
        [`${executionArnPrefix}:*`, children],
      ),
      allow(["states:RedriveExecution"], [children]),
    ];
    const role = new Role(this, "Role", {
      assumedBy: new ServicePrincipal("states.amazonaws.com"),
      inlinePolicies: { access: new PolicyDocument({ statements }) },
    });
    Validations.of(role).acknowledge({
      id: "AwsSolutions-IAM5",
      reason: "Executions are named at run time. The wildcard covers only this machine's.",
    });
    const machine = new CfnStateMachine(this, "Machine", {
      stateMachineName: name,
      roleArn: role.roleArn,
      definitionString: Stack.of(this).toJsonString(
        batchDefinition({ step: step.functionArn, shard: shard.functionArn }),
      ),
    });
    for (const id of ["AwsSolutions-SF1", "AwsSolutions-SF2"]) {
      Validations.of(machine).acknowledge({
        id,
        reason:
          "Step Functions keeps each execution's history, and the functions log and trace. Log delivery would need actions on every resource.",
      });
    }
  }
}
