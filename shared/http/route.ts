import middy from "@middy/core";
import type { Context } from "aws-lambda";
import type { Edge, PublicEdge } from "./edge.js";
import { corsHeaders, originGuard, requireBodyWithin } from "./guards.js";
import { describeError } from "./log.js";
import { HttpError, type HttpEvent, type HttpHandler, type HttpResponse } from "./messages.js";
import type { Principal } from "./token-claims.js";

/** One request on its way through the middleware. */
export interface Exchange {
  readonly event: HttpEvent;
  /** Fields for the request's one log line. */
  readonly notes: Record<string, unknown>;
}

export interface SignedInExchange extends Exchange {
  readonly principal: Principal;
}

type Answering<E> = (exchange: E) => HttpResponse | Promise<HttpResponse>;
type Step<E> = (request: { event: E }) => HttpResponse | void | Promise<void>;

// Tools keep their own deadline, so Middy is given no Lambda context to set a timer by.
const NO_CONTEXT = {} as Context;

const INTERNAL_ERROR = new HttpError(500, "server_error", "AAR met an unexpected error.");

/** A route that asks for no token, such as discovery or a static page. */
export function publicRoute(
  edge: PublicEdge,
  name: string,
  answer: Answering<Exchange>,
): HttpHandler {
  return route(edge, name, [], answer);
}

/** A route for callers with a valid token. Its answer checks the method and the scope. */
export function signedInRoute(
  edge: Edge,
  name: string,
  answer: Answering<SignedInExchange>,
): HttpHandler {
  const limitBody: Step<Exchange> = ({ event: { event } }) =>
    requireBodyWithin(event, edge.runtime.limits.request_body_bytes);
  const signIn: Step<Exchange> = async ({ event: exchange }) => {
    const principal = await edge.authentication.identify(exchange.event.headers.authorization);
    exchange.notes.tenant = principal.tenant;
    Object.assign(exchange, { principal });
  };
  return route(edge, name, [limitBody, signIn], answer as Answering<Exchange>);
}

function route(
  { settings, log }: PublicEdge,
  name: string,
  steps: readonly Step<Exchange>[],
  answer: Answering<Exchange>,
): HttpHandler {
  const guardOrigin = originGuard(settings);
  const chain = middy<Exchange, HttpResponse>()
    .before(({ event: { event } }) => guardOrigin(event))
    .use(steps.map((before) => ({ before })))
    .onError(({ event: { notes }, error }) => responseToError(error, notes))
    .handler(async (exchange) => answer(exchange));

  // Middy skips its `after` steps on an early answer, and these two must see every response.
  return async (event) => {
    const started = performance.now();
    const { requestId, http } = event.requestContext;
    const notes: Exchange["notes"] = { requestId, route: name, method: http.method };
    const response = await chain({ event, notes }, NO_CONTEXT);
    notes.status = response.statusCode;
    notes.durationMs = Math.round(performance.now() - started);
    log(notes.error === undefined ? "INFO" : "ERROR", "request", notes);
    const headers = {
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      "x-request-id": requestId,
      ...response.headers,
      ...corsHeaders(settings, event),
    };
    return { ...response, headers };
  };
}

function responseToError(error: unknown, notes: Exchange["notes"]): HttpResponse {
  const known = error instanceof HttpError ? error : INTERNAL_ERROR;
  notes.code = known.code;
  if (known.statusCode === 401) notes.reason = known.message;
  if (known.statusCode >= 500) notes.error = describeError(error);
  return known.toResponse();
}
