import type { ComponentChildren, VNode } from "preact";
import type { Batch, JobSummary } from "../api.js";
import { number, relativeTime } from "../format.js";

export type Tone = "good" | "busy" | "warn" | "bad" | "idle";
export type State = JobSummary["phase"] | keyof Batch["rows"];
export type Look = readonly [label: string, tone: Tone];

export const LOOKS: Readonly<Record<State, Look>> = {
  succeeded: ["Succeeded", "good"],
  running: ["Running", "busy"],
  claimed: ["Claimed", "busy"],
  awaiting_caller_result: ["Claimed", "busy"],
  pending: ["Waiting", "idle"],
  pending_model_call: ["Waiting", "idle"],
  indeterminate: ["Unknown outcome", "warn"],
  cancel_requested: ["Cancel requested", "warn"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled", "idle"],
  not_run: ["Not run", "idle"],
};

export function Badge({ look: [label, tone] }: { look: Look }): VNode {
  return <span class={`badge ${tone}`}>{label}</span>;
}

export function When({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {relativeTime(time)}
    </time>
  );
}

export const UNREPORTED = <span class="unreported">unreported</span>;

export function tokens(count: number | null): ComponentChildren {
  return count === null ? UNREPORTED : number(count);
}

export type Fact = readonly [name: string, value: ComponentChildren, note?: ComponentChildren];

export function Facts(props: { kind: "figures" | "details"; facts: (Fact | false)[] }): VNode {
  const shown = props.facts.filter((fact) => fact !== false);
  return (
    <dl class={props.kind}>
      {shown.map(([name, value, note]) => (
        <div>
          <dt>{name}</dt>
          <dd>
            {value}
            {note && <small>{note}</small>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

const SETTLED_FIRST = [
  "succeeded",
  "failed",
  "indeterminate",
  "claimed",
  "cancelled",
  "not_run",
  "pending",
] as const;

/** Calls or rows by state, as shares of `total`. */
export function Progress(props: {
  counts: Partial<Batch["rows"]>;
  total: number;
  hasLegend?: boolean;
}): VNode {
  const shares = SETTLED_FIRST.map((state) => {
    const [label, tone] = LOOKS[state];
    const count = props.counts[state] ?? 0;
    return { state, tone, count, text: `${number(count)} ${label.toLowerCase()}` };
  }).filter(({ count }) => count > 0);
  return (
    <>
      <div class="progress" role="img" aria-label={shares.map(({ text }) => text).join(", ")}>
        {shares.map(({ state, tone, count }) => (
          <i
            key={state}
            class={`${tone} ${state}`}
            style={{ width: `${(100 * count) / props.total}%` }}
          />
        ))}
      </div>
      {props.hasLegend && (
        <p class="legend" aria-hidden="true">
          {shares.map(({ tone, text }) => (
            <span class={tone}>{text}</span>
          ))}
        </p>
      )}
    </>
  );
}
