import { Option, type Command } from "commander";
import { DEFAULT_LIMITS } from "../../shared/domain/limits.js";
import type { ToolInput } from "../../shared/tools/catalog.js";
import { integerBetween } from "../option-parsers.js";
import type { WorkerRoute } from "../worker/executor.js";

export type StartArguments = Omit<ToolInput<"aar_rlm_start">, "idempotency_key">;

export interface JobFlags {
  readonly strategy?: StartArguments["strategy"];
  readonly maxCalls?: number;
  readonly maxOutputTokens?: number;
  readonly maxResultBytes?: number;
}

const REFINEMENT_CALLS = 2;

export function withJobFlags(command: Command): Command {
  return command
    .optionsGroup("Job:")
    .addOption(
      new Option("--strategy <name>", "how the calls are made (default: single_call)").choices([
        "single_call",
        "iterative_refinement",
      ]),
    )
    .option(
      "--max-calls <n>",
      `the job's model calls (default: 1, or ${REFINEMENT_CALLS} for a refinement)`,
      integerBetween(1, DEFAULT_LIMITS.rlm_wide_model_calls),
    )
    .option(
      "--max-output-tokens <n>",
      "the most output tokens of one call (default: 4096)",
      integerBetween(1, DEFAULT_LIMITS.rlm_output_tokens_per_call),
    )
    .option(
      "--max-result-bytes <n>",
      "the largest output of one call (default: 32768)",
      integerBetween(1, DEFAULT_LIMITS.rlm_result_bytes_per_call),
    )
    .optionsGroup("Options:");
}

/** A flag that is left out stays out, so that the resume key outlasts a change of defaults. */
export function startArgumentsOf(
  question: string,
  route: WorkerRoute,
  flags: JobFlags,
): StartArguments {
  if (question.trim() === "") throw new Error("The question is empty.");
  const { strategy, maxCalls, maxOutputTokens, maxResultBytes } = flags;
  return {
    query: question,
    ...route,
    strategy,
    max_model_calls:
      maxCalls ?? (strategy === "iterative_refinement" ? REFINEMENT_CALLS : undefined),
    max_output_tokens_per_call: maxOutputTokens,
    max_result_bytes_per_call: maxResultBytes,
  };
}
