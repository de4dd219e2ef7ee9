import type { VNode } from "preact";
import { ask, type Batch } from "../api.js";
import { NextStep } from "../attention/attention-view.js";
import { batchTrouble } from "../attention/next-steps.js";
import { duration, number, routeText } from "../format.js";
import { Badge, Facts, Progress, tokens, When, type Fact } from "../parts/facts.js";
import { Heading, Loaded } from "../parts/frame.js";
import { hrefOf, wholeNumber, type Place } from "../place.js";
import { useLoad } from "../use-load.js";
import { Causes } from "./causes.js";
import { Download } from "./download.js";
import { Results } from "./results.js";
import { batchLook, rowsLeft, timeLeftMs, withSample, type Sample } from "./standing.js";

interface Watched {
  readonly batch: Batch;
  readonly samples: readonly Sample[];
}

export function BatchView({ id, query }: { id: string; query: Place["query"] }): VNode {
  const load = useLoad<Watched>(
    id,
    async ({ signal, previous }) => {
      const batch = await ask("aar_batch_status", "batch", { batch_id: id }, signal);
      return { batch, samples: withSample(previous?.samples, batch, Date.now()) };
    },
    { everyMs: ({ batch }) => (batch.phase === "finished" ? 30_000 : 2000) },
  );
  const batch = load.data?.batch;
  return (
    <>
      <Heading
        title={batch?.prompt_preview ?? "Batch"}
        back={[hrefOf("batches"), "Batches"]}
        about={
          batch && (
            <>
              <Badge look={batchLook(batch)} />
              <span>{routeText(batch)}</span>
              <code>{id}</code>
              {batch.retry_of && (
                <a href={hrefOf("batches", batch.retry_of)}>The batch it retries</a>
              )}
              {batch.retried_by && <a href={hrefOf("batches", batch.retried_by)}>Its retry</a>}
            </>
          )
        }
      />
      <Loaded load={load}>{(data) => <Body {...data} from={wholeNumber(query.row) ?? 0} />}</Loaded>
    </>
  );
}

function Body({ batch, samples, from }: Watched & { from: number }): VNode {
  const { rows, row_count } = batch;
  const trouble = batchTrouble(batch);
  return (
    <>
      <div class="card">
        <Facts
          kind="figures"
          facts={[
            ["Rows answered", number(rows.succeeded), `of ${number(row_count)}`],
            [
              "Tokens in",
              tokens(batch.input_tokens),
              batch.input_tokens !== null && "from the rows that reported",
            ],
            [
              "Tokens out",
              tokens(batch.output_tokens),
              batch.output_tokens !== null && "from the rows that reported",
            ],
            timeFact(batch, samples),
          ]}
        />
        <div class="standing">
          <Progress counts={rows} total={row_count} hasLegend />
        </div>
      </div>
      {trouble && (
        <div class="card finding">
          <strong>{trouble.what}</strong>
          <NextStep step={trouble} />
        </div>
      )}
      {rows.failed + rows.indeterminate > 0 && <Causes batch={batch} />}
      <section>
        <div class="section-head">
          <h2>Results</h2>
          <Download batch={batch} />
        </div>
        <Results batch={batch} from={from} />
      </section>
    </>
  );
}

function timeFact(batch: Batch, samples: readonly Sample[]): Fact {
  const { created_at, finished_at, deadline_at } = batch;
  if (finished_at !== null) {
    const tookMs = Date.parse(finished_at) - Date.parse(created_at);
    return [
      "Time",
      duration(tookMs),
      <>
        finished <When time={finished_at} />
      </>,
    ];
  }
  const leftMs = batch.phase === "running" ? timeLeftMs(samples) : undefined;
  const note = (
    <>
      deadline <When time={deadline_at} />
    </>
  );
  if (rowsLeft(batch) === 0) return ["Time left", "none", note];
  if (leftMs !== undefined) return ["Time left", `about ${duration(Math.max(1000, leftMs))}`, note];
  return ["Time left", <span class="unreported">unknown</span>, "no row has finished lately"];
}
