import { EXECUTION_TIMEOUT_SECONDS, STEP_TIMEOUT_SECONDS } from "../shared/domain/group/pacing.js";

export const MAP_LABEL = "Shards";

const REFERENCE = { "tenant.$": "$.tenant", "batchId.$": "$.batchId" };

/** Every step can be taken twice, so any error is worth another try. */
const RETRY = [
  // Each try costs the rows that it fails, so there are few, and far apart.
  { ErrorEquals: ["ExecutorFailing"], IntervalSeconds: 60, BackoffRate: 4, MaxAttempts: 2 },
  {
    ErrorEquals: ["States.ALL"],
    IntervalSeconds: 4,
    BackoffRate: 2,
    MaxAttempts: 8,
    JitterStrategy: "FULL",
  },
];

interface Loop {
  readonly name: string;
  readonly functionArn: string;
  readonly parameters: object;
  /** The state that follows, by the step's `next`. */
  readonly exits: Readonly<Record<string, string>>;
}

/** A step, taken again for as long as it asks. */
function loop({ name, functionArn, parameters, exits }: Loop): object {
  return {
    [name]: {
      Type: "Task",
      Resource: functionArn,
      Parameters: { ...REFERENCE, ...parameters },
      ResultPath: "$.result",
      // Longer than any step lives, so a retry does not run beside the attempt that it replaces.
      TimeoutSeconds: STEP_TIMEOUT_SECONDS + 60,
      Retry: RETRY,
      Next: `After ${name}`,
    },
    [`After ${name}`]: {
      Type: "Choice",
      Choices: Object.entries(exits).map(([next, state]) => ({
        Variable: "$.result.next",
        StringEquals: next,
        Next: state,
      })),
      Default: `Pause ${name}`,
    },
    [`Pause ${name}`]: { Type: "Wait", SecondsPath: "$.result.waitSeconds", Next: name },
  };
}

/**
 * Its input is `{tenant, batchId}`. Nothing is caught: a step that keeps failing ends the execution
 * there, which raises an alarm, and is where a redrive goes on.
 */
export function batchDefinition(arns: { readonly step: string; readonly shard: string }): object {
  return {
    Comment: "Runs one AAR batch. It passes references, never content.",
    TimeoutSeconds: EXECUTION_TIMEOUT_SECONDS,
    StartAt: "Prepare",
    States: {
      ...loop({
        name: "Prepare",
        functionArn: arns.step,
        parameters: { step: "prepare" },
        exits: { shards: MAP_LABEL, done: "Collect" },
      }),
      [MAP_LABEL]: {
        Type: "Map",
        Label: MAP_LABEL,
        ItemsPath: "$.result.shards",
        ItemSelector: { ...REFERENCE, "shard.$": "$$.Map.Item.Value" },
        MaxConcurrencyPath: "$.result.shardsAtOnce",
        ItemProcessor: {
          ProcessorConfig: { Mode: "DISTRIBUTED", ExecutionType: "STANDARD" },
          StartAt: "Shard",
          States: {
            ...loop({
              name: "Shard",
              functionArn: arns.shard,
              parameters: { "shard.$": "$.shard" },
              exits: { done: "Shard done" },
            }),
            "Shard done": { Type: "Succeed", OutputPath: "$.shard" },
          },
        },
        ResultPath: "$.result",
        Next: "Collect",
      },
      ...loop({
        name: "Collect",
        functionArn: arns.step,
        parameters: { step: "collect" },
        exits: { done: "Finished", shards: MAP_LABEL },
      }),
      Finished: { Type: "Succeed" },
    },
  };
}
