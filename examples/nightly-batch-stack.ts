import { Duration, Stack, type StackProps } from "aws-cdk-lib";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { SfnStateMachine } from "aws-cdk-lib/aws-events-targets";
import { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import { LambdaInvoke } from "aws-cdk-lib/aws-stepfunctions-tasks";
import type { Construct } from "constructs";

export interface NightlyBatchProps extends StackProps {
  readonly aarStage: string;
  /** One of the stage's `batches.iamTenants`. */
  readonly tenant: string;
  /** The arguments of `aar_batch_start`, but for the idempotency key. */
  readonly batch: Readonly<Record<string, unknown>>;
}

/** A schedule, and a state machine that starts a batch and waits for it, with IAM alone. */
export class NightlyBatchStack extends Stack {
  constructor(scope: Construct, id: string, props: NightlyBatchProps) {
    super(scope, id, props);
    const { aarStage, tenant, batch } = props;
    const entry = LambdaFunction.fromFunctionName(this, "Entry", `aar-${aarStage}-batch-entry`);
    const call = (name: string, tool: string, args: object): sfn.TaskStateBase =>
      new LambdaInvoke(this, name, {
        lambdaFunction: entry,
        payload: sfn.TaskInput.fromObject({ tenant, tool, arguments: args }),
        payloadResponseOnly: true,
      }).addRetry({ errors: ["STORAGE_UNAVAILABLE", "DEADLINE_EXCEEDED"] });

    // The execution's name is the key, so a retry of this state starts no second batch.
    const start = call("Start", "aar_batch_start", {
      ...batch,
      idempotency_key: sfn.JsonPath.executionName,
    });
    const check = call("Check", "aar_batch_status", {
      batch_id: sfn.JsonPath.stringAt("$.batch.batch_id"),
    });
    const pause = new sfn.Wait(this, "Pause", { time: sfn.WaitTime.duration(Duration.minutes(5)) });
    const isOver = new sfn.Choice(this, "Finished?")
      .when(sfn.Condition.stringEquals("$.batch.phase", "finished"), new sfn.Succeed(this, "Done"))
      .otherwise(pause.next(check));
    check.next(isOver);

    const machine = new sfn.StateMachine(this, "Machine", {
      definitionBody: sfn.DefinitionBody.fromChainable(start.next(isOver)),
    });
    new Rule(this, "Nightly", {
      schedule: Schedule.cron({ hour: "2", minute: "0" }),
      targets: [new SfnStateMachine(machine)],
    });
  }
}
