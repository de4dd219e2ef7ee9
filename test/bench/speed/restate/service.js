// The benchmark's two workloads as virtual objects, which Restate runs one call at a time for a key.
import * as restate from "@restatedev/restate-sdk";

const counter = restate.object({
  name: "counter",
  handlers: {
    async increment(context) {
      const count = ((await context.get("count")) ?? 0) + 1;
      context.set("count", count);
      return count;
    },
  },
});

const step = (decide) => async (context, input) => {
  const state = decide(await context.get("job"), input, context);
  if (!state) throw new restate.TerminalError("The job is in another phase.");
  context.set("job", state);
  return state;
};

const job = restate.object({
  name: "job",
  handlers: {
    start: step((known, { query }) => !known && { phase: "pending", query }),
    claim: step(
      (known, _input, { rand }) =>
        known.phase === "pending" && { ...known, phase: "claimed", ticket: rand.uuidv4() },
    ),
    commit: step(
      (known, { ticket, output }) =>
        known.ticket === ticket && { ...known, phase: "succeeded", answer: output },
    ),
  },
});

await restate.serve({ services: [counter, job], port: Number(process.argv[2]) });
