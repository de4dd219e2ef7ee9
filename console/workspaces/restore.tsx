import type { VNode } from "preact";
import { Refusal, resultOf, type Handle } from "../api.js";
import { Confirm } from "../parts/confirm.js";
import { Loaded } from "../parts/frame.js";
import { hrefOf } from "../place.js";
import { useLoad } from "../use-load.js";

interface Preview {
  readonly handle: Handle;
  readonly effects: readonly (readonly [key: string, effect: string])[];
}

/** It restores from exactly the revision that the preview was made from, or not at all. */
export function Restore(props: { id: string; revision: number; onClose: () => void }): VNode {
  const { id, revision } = props;
  const load = useLoad<Preview>("preview", ({ signal }) => previewOf(id, revision, signal));
  const handle = load.data?.handle;

  async function restore(from: Handle, key: string): Promise<void> {
    try {
      await resultOf("aar_workspace_restore", {
        workspace_id: id,
        expected_generation: from.generation,
        expected_revision: from.revision,
        to_revision: revision,
        idempotency_key: `${key}-${from.revision}`,
      });
      location.assign(hrefOf("workspaces", id, { tab: "history" }));
    } catch (error) {
      if (!(error instanceof Refusal && error.failure.category === "stale")) throw error;
      load.reload();
      const message =
        "The workspace changed meanwhile, so nothing was restored. Check the list again.";
      throw new Error(message, { cause: error });
    }
  }

  return (
    <Confirm
      title={`Restore revision ${revision}?`}
      verb="Restore"
      action={handle && ((key) => restore(handle, key))}
      onClose={props.onClose}
    >
      <p>
        Its values come back as a new revision. The history stays, so you can undo this. Agents must
        read the workspace again before they write.
      </p>
      <Loaded load={load}>
        {({ effects }) => (
          <ul class="effects">
            {effects.length === 0 && <li>No value would change.</li>}
            {effects.map(([key, effect]) => (
              <li key={key}>
                <code>{key}</code> <span class="quiet">{effect}</span>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Confirm>
  );
}

async function previewOf(id: string, revision: number, signal: AbortSignal): Promise<Preview> {
  const [now, then] = await Promise.all([
    resultOf("aar_workspace_inspect", { workspace_id: id }, signal),
    resultOf("aar_workspace_inspect", { workspace_id: id, at_revision: revision }, signal),
  ]);
  const textsOf = ({ values }: typeof now): Map<string, string> =>
    new Map(Object.entries(values!).map(([key, value]) => [key, JSON.stringify(value)]));
  const [current, target] = [textsOf(now), textsOf(then)];
  const effectOn = (key: string): string => {
    if (!target.has(key)) return "is removed";
    return current.has(key) ? "changes" : "comes back";
  };
  return {
    handle: now.handle!,
    effects: [...new Set([...current.keys(), ...target.keys()])]
      .filter((key) => current.get(key) !== target.get(key))
      .sort()
      .map((key) => [key, effectOn(key)]),
  };
}
