// Stands in for a model behind --exec. With CRASH_ON=word, a prompt that has the word kills the
// process whose id is the argument, in mid-call. In the shell that --exec starts, $PPID is `aar`.
import { text } from "node:stream/consumers";

const prompt = await text(process.stdin);
const { CRASH_ON } = process.env;
// Not process.ppid: once `aar` is dead, that names the process which adopted this one.
const aar = Number(process.argv[2]);
if (CRASH_ON && prompt.includes(CRASH_ON) && aar > 1) process.kill(aar, "SIGKILL");
else console.log(`I read ${prompt.split(/\s+/).length} words.`);
