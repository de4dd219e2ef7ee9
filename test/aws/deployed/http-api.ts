import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { propertiesOf, resourcesOf, type Template } from "../../infra/assembly.js";
import type { Resolver } from "./cloudformation.js";
import { matches } from "./iam.js";

/** Finds the function behind a request by the template's routes, integrations and permissions. */
export function routeTo(service: Template, resolve: Resolver, method: string, path: string) {
  const routes = propertiesOf(service, "AWS::ApiGatewayV2::Route");
  const route = [`${method} ${path}`, `ANY ${path}`, "$default"]
    .map((key) => routes.find(({ RouteKey }) => RouteKey === key))
    .find(Boolean);
  if (route === undefined) return undefined;
  const arn = resourcesOf(service, "AWS::ApiGatewayV2::Integration")
    .filter(({ id }) => resolve(route.Target) === `integrations/${resolve({ Ref: id })}`)
    .filter(({ Properties }) => Properties.PayloadFormatVersion === "2.0")
    .map(({ Properties }) => resolve(Properties.IntegrationUri))[0];
  const source = `${resolve(route.ApiId)}/$default/${route.RouteKey === "$default" ? "$default" : method + path}`;
  const permitted = resolve(propertiesOf(service, "AWS::Lambda::Permission")).some(
    ({ FunctionName, Principal, SourceArn }: any) =>
      FunctionName === arn &&
      Principal === "apigateway.amazonaws.com" &&
      matches(SourceArn.split(":").at(-1), source),
  );
  if (!permitted) throw new Error(`The API may not invoke the function behind ${route.RouteKey}.`);
  const target = resourcesOf(service, "AWS::Lambda::Function").find(
    ({ id }) => resolve({ "Fn::GetAtt": [id, "Arn"] }) === arn,
  );
  return {
    routeKey: route.RouteKey as string,
    name: target?.Properties.Handler.split(".")[0] as string,
  };
}

/** Payload format 2.0. */
export function gatewayEvent(request: IncomingMessage, body: Buffer, routeKey: string) {
  const [rawPath, rawQueryString = ""] = (request.url ?? "").split("?");
  const isBase64Encoded =
    body.length > 0 && !/json|^text\//.test(request.headers["content-type"] ?? "");
  return {
    version: "2.0",
    routeKey,
    rawPath,
    rawQueryString,
    headers: request.headers,
    requestContext: {
      requestId: randomUUID(),
      routeKey,
      stage: "$default",
      http: { method: request.method, path: rawPath },
    },
    body: body.length === 0 ? undefined : body.toString(isBase64Encoded ? "base64" : "utf8"),
    isBase64Encoded,
  };
}
