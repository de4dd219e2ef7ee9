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

export function Command({ text }: { text: string }): VNode {
  const [label, setLabel] = useState("Copy");
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setLabel("Copied"),
      () => setLabel("Not copied"),
    );
  return (
    <div class="command">
      <code>{text}</code>
      <button onClick={copy} onBlur={() => setLabel("Copy")} aria-live="polite">
        {label}
      </button>
    </div>
  );
}
