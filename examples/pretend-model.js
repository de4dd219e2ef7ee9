// Stands in for a model behind --exec. With CRASH_ON=word, a prompt that has the word kills this
// program's parent in mid-call. That is `aar` itself, if the shell is told to `exec node`.
import { text } from "node:stream/consumers";

const prompt = await text(process.stdin);
const { CRASH_ON } = process.env;
if (CRASH_ON && prompt.includes(CRASH_ON)) process.kill(process.ppid, "SIGKILL");
else console.log(`I read ${prompt.split(/\s+/).length} words.`);
