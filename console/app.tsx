import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { AttentionView } from "./attention/attention-view.js";
import { BatchList } from "./batches/batch-list.js";
import { BatchView } from "./batches/batch-view.js";
import { JobList } from "./jobs/job-list.js";
import { JobView } from "./jobs/job-view.js";
import { Empty, Heading } from "./parts/frame.js";
import { hrefOf, usePlace, type Place } from "./place.js";
import { WorkspaceList } from "./workspaces/workspace-list.js";
import { WorkspaceView } from "./workspaces/workspace-view.js";

const SECTIONS = [
  ["", "Attention"],
  ["workspaces", "Workspaces"],
  ["jobs", "Jobs"],
  ["batches", "Batches"],
] as const;

export function App({ onSignOut }: { onSignOut?: () => void }): VNode {
  const place = usePlace();
  const main = useRef<HTMLElement>(null);
  const page = hrefOf(place.section, place.id);
  const shownPage = useRef(page);
  // As after a real navigation, the keyboard and a screen reader start at the new page's top.
  useLayoutEffect(() => {
    if (shownPage.current === page) return;
    shownPage.current = page;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);
  return (
    <>
      <header class="top">
        <Brand />
        <nav aria-label="Sections" class="tabs">
          {SECTIONS.map(([section, label]) => (
            <a href={hrefOf(section)} aria-current={section === place.section && "page"}>
              {label}
            </a>
          ))}
        </nav>
        {onSignOut ? (
          <button onClick={onSignOut}>Sign out</button>
        ) : (
          <span class="quiet">Local</span>
        )}
      </header>
      <main ref={main} tabIndex={-1} key={page}>
        {viewOf(place)}
      </main>
    </>
  );
}

function viewOf({ section, id, query }: Place): VNode {
  switch (section) {
    case "":
      return <AttentionView />;
    case "workspaces":
      return id ? <WorkspaceView id={id} query={query} /> : <WorkspaceList query={query} />;
    case "jobs":
      return id ? <JobView id={id} query={query} /> : <JobList query={query} />;
    case "batches":
      return id ? <BatchView id={id} query={query} /> : <BatchList />;
    default:
      return (
        <>
          <Heading title="No such page" />
          <Empty title="Nothing is at this address">Choose a section above.</Empty>
        </>
      );
  }
}

export function Door({ notice, onSignIn }: { notice?: string; onSignIn?: () => void }): VNode {
  return (
    <main class="door card">
      <Brand />
      <Heading title={onSignIn ? "Sign in" : "Sign-in is unavailable"} />
      <p class="quiet">See what your agents stored, what each job spent, and what needs you.</p>
      {notice && (
        <p class="notice warn" role="alert">
          {notice}
        </p>
      )}
      <button class="primary" onClick={onSignIn ?? (() => location.reload())}>
        {onSignIn ? "Sign in" : "Try again"}
      </button>
    </main>
  );
}

function Brand(): VNode {
  return (
    <span class="brand">
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <rect width="16" height="16" rx="4" />
        <path d="M4 5h5M6 8h6M5 11h4" />
      </svg>
      AAR
    </span>
  );
}
