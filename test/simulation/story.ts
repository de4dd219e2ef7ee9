import type { Verdict } from "./checker/check.js";
import type { AppliedWrite, Call, Event, History } from "./checker/history.js";
import { EPOCH_MS } from "./scheduler.js";

const MAX_LINE_LENGTH = 420;
const NOISE =
  /^(schema_version|host_rule|spec|artifacts|steps|message|executor_kind|requested_.*|.*digest)$/;

function brief(value: unknown): string {
  return JSON.stringify(value, (key, field) => {
    if (NOISE.test(key) || (field === null && key !== "replayed")) return undefined;
    return typeof field === "string" && field.length > 60 ? `${field.slice(0, 40)}…` : field;
  });
}

function describeWrite(write: AppliedWrite): string {
  if (!("item" in write)) return `${write.kind} ${write.key.sk}`;
  const { value } = JSON.parse(write.item.body);
  const state = value?.progress?.phase ?? value?.stop?.reason ?? value?.work?.kind;
  const notes = [state, value?.revision].filter((note) => note !== undefined);
  return `${write.kind} ${write.item.sk}${notes.length > 0 ? ` (${notes.join(" ")})` : ""}`;
}

const isBookkeeping = (write: AppliedWrite) =>
  /^(phase|tally|gate|output)\/|^[0-9a-f]{16}\/|^[0-9a-f]{32}$/.test(
    ("item" in write ? write.item : write.key).sk,
  );

function describe({ call, timeMs, what }: Event): string {
  const start = `${String(timeMs - EPOCH_MS).padStart(8)} ms  ${call.tool === "sweep" ? "sweep" : "call"} ${call.start}`;
  switch (what.kind) {
    case "request":
      return `${start} sends ${call.tool} ${brief(call.args)}`;
    case "response":
      return `${start} gets ${brief(what.result)}`;
    case "commit":
      return `${start} commits ${what.writes
        .filter((write) => !isBookkeeping(write))
        .map(describeWrite)
        .join(", ")}`;
    case "execution":
      return `${start} runs the model for ${what.ticket.job_id}`;
    case "answer":
      return `${start} hears from the function about ${what.ticket.job_id}`;
    case "move":
      return `${start} begins to export ${what.from}`;
    case "arrival":
      return `${start} has imported everything`;
    case "fault":
      return `${start} meets a fault: ${what.fault}`;
    case "breach":
      return `${start} breaks down`;
  }
}

/** The violation, after the last events of the calls that touched its subject. */
export function storyOf(
  { events }: History,
  { violation, place, tenant }: Verdict,
  length: number,
): string {
  const past = events.slice(0, place + 1);
  const { subject, property, message } = violation!;
  const involved = new Set<Call | undefined>([events[place]?.call]);
  const mentions = (event: Event) => {
    const text = JSON.stringify(event.what.kind === "request" ? event.call.args : event.what);
    return (
      subject !== undefined &&
      text.includes(subject) &&
      (event.call.tenant === tenant || text.includes(tenant!))
    );
  };
  const touching = new Set(
    past.filter((event) => event.what.kind !== "response" && mentions(event)),
  );
  for (const { call } of touching) if (call.tool !== "sweep") involved.add(call);
  const lines = past
    .filter((event) => involved.has(event.call) || touching.has(event))
    .slice(-length)
    .map(describe);
  return [
    ...lines.map((line) => line.slice(0, MAX_LINE_LENGTH)),
    `Broken: ${property}. ${message}`,
  ].join("\n");
}
