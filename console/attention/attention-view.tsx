import type { VNode } from "preact";
import { duration } from "../format.js";
import { When } from "../parts/facts.js";
import { Empty, Heading, Loaded } from "../parts/frame.js";
import { Command } from "../parts/text.js";
import { useLoad } from "../use-load.js";
import { LONG_OPEN_MS, readFindings, type Finding, type Findings } from "./findings.js";
import type { Step } from "./next-steps.js";

const KINDS = [
  ["unknown", "Unknown outcomes", "warn"],
  ["open", "Long-open tickets", "busy"],
  ["batch", "Failed batches", "bad"],
] as const;

export function AttentionView(): VNode {
  const load = useLoad<Findings>("attention", ({ signal }) => readFindings(signal), {
    everyMs: () => 30_000,
  });
  return (
    <>
      <Heading title="Needs attention" about="What AAR will not decide by itself." />
      <Loaded load={load}>
        {({ found, isPartial }) => (
          <>
            {found.length === 0 && (
              <Empty title="Nothing needs you">
                No outcome is unknown, no ticket has been out for {duration(LONG_OPEN_MS)}, and no
                batch has failed.
              </Empty>
            )}
            {KINDS.map(([kind, title, tone]) => {
              const findings = found.filter((finding) => finding.kind === kind);
              return (
                findings.length > 0 && (
                  <section key={kind} aria-label={title}>
                    <h2>
                      {title} <span class={`count ${tone}`}>{findings.length}</span>
                    </h2>
                    <ul class="card rows">{findings.map(findingItem)}</ul>
                  </section>
                )
              );
            })}
            {isPartial && <p class="quiet">Only the newest jobs and batches were checked.</p>}
          </>
        )}
      </Loaded>
    </>
  );
}

function findingItem(finding: Finding): VNode {
  return (
    <li key={finding.href} class="finding">
      <div>
        <a class="name" href={finding.href} dir="auto">
          {finding.title}
        </a>
        <p>{finding.what}</p>
        <small>
          <When time={finding.time} />
        </small>
      </div>
      <NextStep step={finding} />
    </li>
  );
}

export function NextStep({ step }: { step: Step }): VNode {
  return (
    <div class="next-step">
      <p>{step.advice}</p>
      {step.command && <Command text={step.command} />}
    </div>
  );
}
