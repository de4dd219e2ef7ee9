import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { jsonReply, listen } from "./loopback.js";

/** Stands in for Cognito: its discovery document, its keys, and tokens of its documented shape. */
export async function startUserPool() {
  const { publicKey, privateKey } = await generateKeyPair("RS256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "key", alg: "RS256", use: "sig" }];
  const server = await listen(({ url }) => {
    if (url === "/pool/.well-known/jwks.json") return jsonReply(200, { keys });
    if (url !== "/pool/.well-known/openid-configuration") return jsonReply(404, {});
    return jsonReply(200, {
      issuer,
      jwks_uri: `${issuer}/.well-known/jwks.json`,
      authorization_endpoint: `${server.url}/oauth2/authorize`,
      token_endpoint: `${server.url}/oauth2/token`,
    });
  });
  const issuer: string = `${server.url}/pool`;
  return {
    issuer,
    close: () => server.close(),
    accessToken: (claims: { sub: string; aud: string; scope: string; client_id: string }) =>
      new SignJWT({ ...claims, token_use: "access", username: claims.sub, version: 2 })
        .setProtectedHeader({ alg: "RS256", kid: "key" })
        .setIssuer(issuer)
        .setIssuedAt()
        .setExpirationTime("1h")
        .sign(privateKey),
  };
}
