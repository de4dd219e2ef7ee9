import { render } from "preact";
import type { ConsoleAccess } from "../shared/http/console.js";
import { sendTokens } from "./api.js";
import { App, Door } from "./app.js";
import { Session } from "./session.js";

const root = document.getElementById("console")!;
const access = JSON.parse(decodeURIComponent(root.dataset.access!)) as ConsoleAccess;

if (access.kind === "local") render(<App />, root);
else if (access.kind === "unavailable") render(<Door notice={access.reason} />, root);
else {
  const showDoor = (notice?: string): void =>
    render(<Door notice={notice} onSignIn={() => void session.begin()} />, root);
  const session = new Session(access, showDoor);
  sendTokens(session.token);
  session.finish().then(
    () =>
      session.isSignedIn
        ? render(<App onSignOut={() => void session.signOut()} />, root)
        : showDoor(),
    (error: Error) => showDoor(error.message),
  );
}
