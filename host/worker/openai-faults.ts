import { APIError } from "openai";
import type { Attempt } from "./executor.js";

/** With these, no connection was made, so no byte of the request was sent. */
const NOT_CONNECTED =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG_VERSION_NUMBER|ERR_TLS_CERT_.*|CERT_.*|.*SELF_SIGNED.*|UNABLE_TO_(GET|VERIFY)_.*)$/;
const OVERLOADED = /overloaded|loading model/i;
const BAD_SETTING =
  /model_not_found|invalid_api_key|api key not valid|(invalid|unknown) model|model\b.{0,140}\b(not found|does not exist)/i;
const BAD_SETTING_STATUSES: readonly number[] = [401, 402, 403, 404, 405];

/** Says what an exception from the provider's client proves about the call. */
export function faultOf(error: unknown, apiKey: string | undefined): Attempt {
  if (error instanceof APIError && error.status !== undefined) {
    return faultOfStatus(error as APIError<number, Headers>, apiKey);
  }
  const { code = "", syscall } = rootCause(error);
  if (NOT_CONNECTED.test(code) || syscall === "connect") {
    const message = `No connection to the provider could be made (${code}).`;
    return { outcome: "not_started", code: "PROVIDER_UNREACHABLE", message };
  }
  return {
    outcome: "outcome_unknown",
    code: "CONNECTION_LOST",
    message: `The connection ended after the request was sent (${code || "no answer"}).`,
  };
}

function faultOfStatus(error: APIError<number, Headers>, apiKey: string | undefined): Attempt {
  const { status, headers } = error;
  const said = apiKey ? error.message.replaceAll(apiKey, "[key]") : error.message;
  const words = [said, error.code, error.type].join(" ");
  const fault = {
    code: `PROVIDER_${status}`,
    message: `The provider answered ${said.replace(/\.?$/, ".")}`,
  };
  const isBadSetting =
    status < 400 ||
    BAD_SETTING_STATUSES.includes(status) ||
    (status === 429
      ? words.includes("insufficient_quota")
      : status < 500 && BAD_SETTING.test(words));
  if (isBadSetting) {
    // An answer about a key may quote a part of it, so its text stays on this machine.
    const message = `The provider answered ${status}. Check the URL, the model, the key and its credit.`;
    return { ...fault, outcome: "failed_certain", message, detail: said, stopsWorker: true };
  }
  // A gateway's 502 or 504 may mention overload although the model behind it ran.
  const isOverloaded = status === 529 || (status === 503 && OVERLOADED.test(words));
  if (status === 429 || isOverloaded) {
    return { ...fault, outcome: "not_started", retryAfterMs: retryAfterMs(headers) };
  }
  return { ...fault, outcome: status < 500 ? "failed_certain" : "outcome_unknown" };
}

function retryAfterMs(headers: Headers): number | undefined {
  const value = headers.get("retry-after") ?? "";
  return Number(value) * 1000 || Date.parse(value) - Date.now() || undefined;
}

function rootCause(error: unknown): NodeJS.ErrnoException {
  const { cause } = error as Error;
  return cause instanceof Error ? rootCause(cause) : (error as NodeJS.ErrnoException);
}
