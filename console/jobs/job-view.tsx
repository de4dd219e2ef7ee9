import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Job } from "../api.js";
import { counted, duration, number, routeText, words } from "../format.js";
import { Badge, Facts, LOOKS, tokens, When, type Fact } from "../parts/facts.js";
import { Empty, Heading, Loaded } from "../parts/frame.js";
import { Text } from "../parts/text.js";
import { amend, hrefOf, wholeNumber, type Place } from "../place.js";
import { useLoad } from "../use-load.js";
import { CallView } from "./call-view.js";
import { CancelJob } from "./cancel-job.js";
import { isLive, isOpen, readJob, type TimedCall, type TracedJob } from "./read-job.js";
import { spanOf, Timeline } from "./timeline.js";
import { TreeView } from "./tree-view.js";

const TITLE_LENGTH = 140;

export function JobView({ id, query }: { id: string; query: Place["query"] }): VNode {
  const [isCancelling, setCancelling] = useState(false);
  const load = useLoad<TracedJob>(id, (reading) => readJob(id, reading), { everyMs: refreshMs });
  const job = load.data?.job;
  const first = load.data?.calls[0];
  const [, groupId] = /^(.+)\.\d+$/.exec(id) ?? [];
  const groupSection = first?.purpose ? "jobs" : "batches";
  const mayCancel =
    job && !groupId && (isLive(job) || (job.calls && job.phase === "indeterminate"));
  return (
    <>
      <Heading
        title={job ? titleOf(job) : "Job"}
        back={
          groupId && first
            ? [hrefOf(groupSection, groupId), first.purpose ? "Whole job" : "Batch"]
            : [hrefOf("jobs"), "Jobs"]
        }
        about={
          job && (
            <>
              <Badge look={job.held ? ["Held", "idle"] : LOOKS[job.phase]} />
              <span>
                {words(job.spec.strategy)} · {routeText(job.spec)}
              </span>
              <code>{id}</code>
            </>
          )
        }
      >
        {mayCancel && <button onClick={() => setCancelling(true)}>Cancel job…</button>}
      </Heading>
      <Loaded load={load}>{(data) => <Body {...data} position={wholeNumber(query.call)} />}</Loaded>
      {isCancelling && (
        <CancelJob
          id={id}
          onClose={() => {
            setCancelling(false);
            load.reload();
          }}
        />
      )}
    </>
  );
}

function refreshMs({ job, calls, isWhole }: TracedJob): number | undefined {
  if (isLive(job) || calls.some(isOpen)) return 1500;
  return !isWhole || job.certainty === "indeterminate" ? 10_000 : undefined;
}

function titleOf({ spec: { query }, job_id }: Job): string {
  const text = query.trim().replaceAll(/\s+/g, " ") || job_id;
  return text.length > TITLE_LENGTH ? `${text.slice(0, TITLE_LENGTH).toWellFormed()}…` : text;
}

function Body(props: TracedJob & { position: number | undefined }): VNode {
  const { job, calls, isWhole, readAt, position } = props;
  const span = useMemo(() => spanOf(calls, readAt), [calls, readAt]);
  const troubled = calls.filter(({ state }) => state === "failed" || state === "indeterminate");
  const selected = calls[position ?? (calls.length <= 8 ? calls.length - 1 : -1)];
  const onSelect = (call: TimedCall): void => amend({ call: call.position });
  const nextTroubled =
    troubled.find((call) => call.position > (selected?.position ?? -1)) ?? troubled[0];
  const [first] = calls;
  return (
    <>
      {job.failure_code !== null && (
        <p class={`notice ${LOOKS[job.phase][1]}`}>
          <span>
            <code>{job.failure_code}</code>{" "}
            {job.failure_message ??
              (job.certainty === "indeterminate" && "Nobody knows whether the call ran.")}
          </span>
        </p>
      )}
      <div class="card">
        <Facts
          kind="figures"
          facts={[
            callsFact(job),
            usageFact("Tokens in", "input_tokens", props),
            usageFact("Tokens out", "output_tokens", props),
            first !== undefined && [
              "Time",
              isWhole ? duration(span.end - span.start) : "…",
              <>
                started <When time={first.offered_at} />
              </>,
            ],
          ]}
        />
      </div>
      {titleOf(job) !== job.spec.query && (
        <details>
          <summary>The whole question</summary>
          <Text text={job.spec.query} label="Question" />
        </details>
      )}
      {job.result && <Answer result={job.result} />}
      <section>
        <div class="section-head">
          <h2>
            Calls {!isWhole && <small role="status">{number(calls.length)} read so far…</small>}
          </h2>
          {nextTroubled && calls.length > 1 && (
            <button onClick={() => onSelect(nextTroubled)}>
              Next failed or unknown <span class="count bad">{number(troubled.length)}</span>
            </button>
          )}
        </div>
        {first === undefined ? (
          isWhole && <Empty title="No calls">This job has offered none.</Empty>
        ) : (
          <div class="card calls">
            <Timeline calls={calls} span={span} selected={selected} onSelect={onSelect} />
            <TreeView calls={calls} span={span} selected={selected} onSelect={onSelect} />
            {selected ? (
              <CallView jobId={job.job_id} call={selected} />
            ) : (
              <p class="call quiet">Choose a call to read its prompt, output, route and usage.</p>
            )}
          </div>
        )}
      </section>
    </>
  );
}

function callsFact({ calls, calls_committed, spec }: Job): Fact {
  const notes = (["claimed", "pending", "failed", "indeterminate", "reused"] as const)
    .filter((state) => calls?.[state])
    .map(
      (state) =>
        `${number(calls![state])} ${state === "reused" ? state : LOOKS[state][0].toLowerCase()}`,
    );
  const bound = `of at most ${number(calls?.planned ?? spec.max_model_calls)}`;
  return ["Calls answered", number(calls_committed), [bound, ...notes].join(" · ")];
}

/** A sum that leaves calls out says so, since their usage is unknown and not zero. */
function usageFact(
  name: string,
  field: "input_tokens" | "output_tokens",
  { job, calls }: TracedJob,
): Fact {
  const ran = calls.filter((call) => call.claimedAt !== null && !isOpen(call));
  const reported = ran.flatMap((call) => call[field] ?? []);
  const sum = reported.length > 0 ? reported.reduce((a, b) => a + b) : null;
  const total = job[field] ?? sum;
  const missing = ran.length - reported.length;
  const isPartial = total !== null && missing > 0;
  return [name, tokens(total), isPartial && `unreported for ${counted(missing, "call")}`];
}

function Answer({ result }: { result: NonNullable<Job["result"]> }): VNode {
  const { answer, citations = [], missed_ranges: missed = [] } = result;
  return (
    <section class="answer">
      <h2>Answer</h2>
      {missed.length > 0 && (
        <p class="notice warn">
          Failed calls left {counted(missed.length, "part")} of the text unread.
        </p>
      )}
      <Text text={answer} label="Answer" />
      {citations.length > 0 && (
        <details>
          <summary>{counted(citations.length, "citation")}</summary>
          <Facts
            kind="details"
            facts={citations.map((cited) => [
              `[${cited.number}] line ${number(cited.line)}`,
              cited.text,
            ])}
          />
        </details>
      )}
    </section>
  );
}
