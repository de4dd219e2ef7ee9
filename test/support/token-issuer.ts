import { randomUUID } from "node:crypto";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { listenOnLoopback } from "./loopback-server.js";

async function newKey(alg: string) {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  const kid = randomUUID();
  return { alg, kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg } };
}

/** An issuer that signs whatever claims a test asks for. oidc-issuer.ts has a real one. */
export async function startTokenIssuer() {
  let key = await newKey("RS256");
  const state = {
    down: false,
    metadataPath: "/.well-known/openid-configuration",
    metadata: {} as Record<string, unknown>,
  };
  const { url, close } = await listenOnLoopback((request, response) => {
    if (state.down) return void request.socket.destroy();
    const documents: Record<string, object> = {
      [state.metadataPath]: { issuer: url, jwks_uri: `${url}/keys`, ...state.metadata },
      "/keys": { keys: [key.jwk] },
    };
    const document = documents[request.url ?? ""];
    response.writeHead(document ? 200 : 404).end(JSON.stringify(document ?? {}));
  });
  return {
    url: url as string,
    state,
    close,
    publicJwk: () => key.jwk,
    async rotate(alg = "ES256") {
      key = await newKey(alg);
    },
    /** A claim that is set to undefined is left out. */
    sign(claims: Record<string, unknown>) {
      const exp = Math.floor(Date.now() / 1000) + 3600;
      return new SignJWT({ iss: url, sub: "user-1", exp, ...claims })
        .setProtectedHeader({ alg: key.alg, kid: key.kid })
        .sign(key.privateKey);
    },
  };
}
