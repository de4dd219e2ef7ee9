import { ProtocolError, ProtocolErrorCode, type Server } from "@modelcontextprotocol/server";
import { INSTRUCTIONS } from "../tools/instructions.js";

interface Prompt {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly text: string;
}

const PROMPTS: readonly Prompt[] = [
  {
    name: "aar_guide",
    title: "How to use AAR",
    description: "The server's instructions, for a host that does not show them to its model.",
    text: INSTRUCTIONS,
  },
];

export function servePrompts(server: Server): void {
  server.setRequestHandler("prompts/list", () => ({
    prompts: PROMPTS.map(({ name, title, description }) => ({ name, title, description })),
  }));
  server.setRequestHandler("prompts/get", ({ params }) => {
    const prompt = PROMPTS.find(({ name }) => name === params.name);
    if (prompt === undefined) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Unknown prompt. See prompts/list.");
    }
    const { description, text } = prompt;
    return { description, messages: [{ role: "user", content: { type: "text", text } }] };
  });
}
