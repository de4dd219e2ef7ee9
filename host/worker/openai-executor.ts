import OpenAI, { type ClientOptions } from "openai";
import * as z from "zod";
import { digestOfBytes } from "../../shared/domain/digest.js";
import type { Attempt, Executor } from "./executor.js";
import { faultOf } from "./openai-faults.js";

export interface OpenAiExecutorOptions {
  /** The address before `/chat/completions`, such as `http://127.0.0.1:8080/v1`. */
  readonly url: string;
  readonly apiKey?: string;
  /** The default is 600,000. */
  readonly timeoutMs?: number;
}

interface Dispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

const CUT_SHORT = "The model was cut off at the bound on output tokens, or at its own window.";

const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.optional().catch(undefined);

const completionSchema = z.object({
  id: lenient(z.string()),
  model: lenient(z.string()),
  usage: lenient(
    z.object({ prompt_tokens: lenient(z.int()), completion_tokens: lenient(z.int()) }),
  ),
  choices: z.array(
    z.object({
      message: z.object({ content: lenient(z.string()) }),
      finish_reason: lenient(z.string()),
    }),
  ),
});

/**
 * Node's fetch gives up after 300 s, which a slow model can outlast. It also reuses connections,
 * and one that the server had just closed would look like a reset after sending.
 */
const oneUseConnections: Dispatcher = {
  dispatch: (options, handler) =>
    (Reflect.get(globalThis, Symbol.for("undici.globalDispatcher.1")) as Dispatcher).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0, reset: true },
      handler,
    ),
};

/** Sends the ticket's model and effort to an OpenAI-compatible server, with no tools. */
export function openAiExecutor(options: OpenAiExecutorOptions): Executor {
  const { url, apiKey, timeoutMs = 600_000 } = options;
  const client = new OpenAI({
    baseURL: url.replace(/\/chat\/completions\/?$/, ""),
    // The library insists on a key, which a local server does not need.
    apiKey: apiKey ?? "none",
    defaultHeaders: apiKey === undefined ? { authorization: null } : undefined,
    maxRetries: 0,
    // Ours comes first, and covers the body too.
    timeout: timeoutMs + 1000,
    fetchOptions: {
      redirect: "manual",
      dispatcher: oneUseConnections,
    } as ClientOptions["fetchOptions"],
  });
  const isOpenAi = /(^|\.)openai\.(azure\.)?com$/.test(new URL(url).hostname);

  return async (call, ticket) => {
    const signal = AbortSignal.timeout(timeoutMs);
    const body = {
      model: ticket.requested_model,
      messages: [{ role: "user" as const, content: call.prompt }],
      reasoning_effort: (ticket.requested_reasoning_effort ?? undefined) as OpenAI.ReasoningEffort,
      // OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
      [isOpenAi ? "max_completion_tokens" : "max_tokens"]: call.max_output_tokens,
    };
    try {
      const response = await client.chat.completions.create(body, { signal }).asResponse();
      return attemptOf(await response.text());
    } catch (error) {
      if (!signal.aborted) return faultOf(error, apiKey);
      const message = `The provider gave no answer in ${timeoutMs / 1000} s.`;
      return { outcome: "outcome_unknown", code: "TIMED_OUT", message };
    }
  };
}

function attemptOf(body: string): Attempt {
  let completion: z.output<typeof completionSchema>;
  try {
    completion = completionSchema.parse(JSON.parse(body));
  } catch {
    const message = "The provider accepted the request, but its answer is not a chat completion.";
    return { outcome: "outcome_unknown", code: "PROVIDER_ANSWER_UNREADABLE", message };
  }
  const { id, model, usage, choices } = completion;
  const observed = {
    model,
    inputTokens: usage?.prompt_tokens,
    outputTokens: usage?.completion_tokens,
    receipt: id === undefined ? undefined : { id, digest: digestOfBytes(body) },
  };
  const output = choices[0]?.message.content;
  const detail = choices[0]?.finish_reason === "length" ? CUT_SHORT : undefined;
  if (output !== undefined) return { outcome: "succeeded", output, detail, ...observed };
  const message = "The model's answer holds no text.";
  return { outcome: "failed_certain", code: "NO_TEXT", message, detail, ...observed };
}
