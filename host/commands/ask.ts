import type { Command } from "commander";
import { printResult } from "../ask/print-result.js";
import { startOrResume } from "../ask/resume.js";
import { startArgumentsOf, withJobFlags, type JobFlags } from "../ask/start-arguments.js";
import { workJob } from "../ask/work-job.js";
import { withExecutorFlags, workerSetupOf, type ExecutorFlags } from "../executor-flags.js";
import { usingClient, withTargetOptions } from "../target.js";

interface AskFlags extends ExecutorFlags, JobFlags {
  readonly fresh?: boolean;
  readonly json?: boolean;
}

const HELP = `
The same command again resumes its job, or prints the answer with no model call.
The exit code is 2 for a refusal, 3 for a failed job and 4 for an unknown outcome.

Examples:
  aar ask "Why is the sky blue?" --exec "ollama run llama3.2"
  aar ask "Write a haiku." --strategy iterative_refinement --max-calls 3 \\
    --openai-url http://127.0.0.1:8080/v1 --model smollm2`;

export function addAskCommand(program: Command): void {
  withTargetOptions(withExecutorFlags(withJobFlags(program.command("ask"))))
    .description("start a job, work it on your model, and print the answer")
    .argument("<question>", "what to ask")
    .option("--fresh", "start a new job, even if this was asked before")
    .option("--json", "print the whole job")
    .addHelpText("after", HELP)
    .action(ask);
}

async function ask(question: string, flags: AskFlags): Promise<void> {
  const setup = await workerSetupOf(flags);
  const start = startArgumentsOf(question, setup.route, flags);
  await usingClient(flags, async (client) => {
    const { job, resumed } = await startOrResume(client, start, flags);
    console.error(resumed ? `Asked before, as ${job.job_id}.` : `Started ${job.job_id}.`);
    printResult(await workJob(client, setup, job), flags);
  });
}
