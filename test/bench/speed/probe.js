// Loaded into `aar serve` by the soak and the profile, to pass on commands for V8's inspector.
import { Session } from "node:inspector/promises";

const session = new Session();
session.connect();
process.on("message", async (method) => process.send(await session.post(method)));
process.channel.unref();
