import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { list, type Batch } from "../api.js";
import { number, routeText } from "../format.js";
import { Badge, Progress, tokens, When } from "../parts/facts.js";
import { Empty, Heading, Loaded, More, Table, type Column } from "../parts/frame.js";
import { hrefOf } from "../place.js";
import { useLoad } from "../use-load.js";
import { batchLook } from "./standing.js";

const PAGE = 25;

const COLUMNS: readonly Column<Batch>[] = [
  [
    "Batch",
    (batch) => (
      <>
        <a class="name" href={hrefOf("batches", batch.batch_id)} dir="auto">
          {batch.prompt_preview}
        </a>
        <small>{routeText(batch)}</small>
      </>
    ),
    "main",
  ],
  ["State", (batch) => <Badge look={batchLook(batch)} />],
  [
    "Answered",
    ({ rows, row_count }) => (
      <>
        {number(rows.succeeded)} of {number(row_count)}
        <Progress counts={rows} total={row_count} />
      </>
    ),
  ],
  ["Tokens in", (batch) => tokens(batch.input_tokens), "figure"],
  ["Tokens out", (batch) => tokens(batch.output_tokens), "figure"],
  ["Started", (batch) => <When time={batch.created_at} />, "figure"],
];

export function BatchList(): VNode {
  const [most, setMost] = useState(PAGE);
  const load = useLoad(
    "batches",
    ({ signal }: { signal: AbortSignal }) => list("aar_batch_list", "batches", {}, most, signal),
    { version: most, everyMs: () => (5000 * most) / PAGE },
  );
  return (
    <>
      <Heading title="Batches" about="One question, asked of every row of a file. Newest first." />
      <Loaded load={load}>
        {({ entries, hasMore }) =>
          entries.length === 0 ? (
            <Empty title="No batches yet">
              Start one with <code>aar batch run</code>.
            </Empty>
          ) : (
            <>
              <Table rows={entries} keyOf={(batch) => batch.batch_id} columns={COLUMNS} />
              {hasMore && <More onClick={() => setMost(most + PAGE)}>Show older batches</More>}
            </>
          )
        }
      </Loaded>
    </>
  );
}
