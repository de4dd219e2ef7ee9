import type { VNode } from "preact";
import { useState } from "preact/hooks";

/** Stored text. A long one scrolls, so the keyboard can reach it. */
export function Text({ text, label }: { text: string; label: string }): VNode {
  return (
    <pre class="text" tabIndex={0} role="region" aria-label={label}>
      {text}
    </pre>
  );
}

/** It is copied with this server's address, so that it works wherever it is pasted. */
export function Command({ text }: { text: string }): VNode {
  const [label, setLabel] = useState("Copy");
  const copy = (): void =>
    void navigator.clipboard.writeText(`${text} --url ${location.origin}`).then(
      () => setLabel("Copied"),
      () => setLabel("Not copied"),
    );
  return (
    <div class="command">
      <code>{text.split(/( )/).map((word) => (word === " " ? word : <span>{word}</span>))}</code>
      <button onClick={copy} onBlur={() => setLabel("Copy")} aria-live="polite">
        {label}
      </button>
    </div>
  );
}
