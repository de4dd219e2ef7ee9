import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Asks before an action. It stays open, with the reason, if the action fails. */
export function Confirm(props: {
  title: string;
  verb: string;
  /** The key is the same at each try, so an action whose answer was lost is not done twice. */
  action: ((idempotencyKey: string) => Promise<unknown>) | undefined;
  onClose: () => void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [key] = useState(() => crypto.randomUUID());
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();

  function act(): void {
    setState({ isBusy: true });
    props.action?.(key).then(close, (error: Error) => setState({ error }));
  }

  return (
    <dialog ref={dialog} class="card" aria-labelledby="confirm-title" onClose={props.onClose}>
      <h2 id="confirm-title">{props.title}</h2>
      {props.children}
      {state.error && (
        <p class="notice bad" role="alert">
          {state.error.message}
        </p>
      )}
      <div class="actions">
        <button autofocus onClick={close}>
          Go back
        </button>
        <button class="danger" disabled={state.isBusy || !props.action} onClick={act}>
          {props.verb}
        </button>
      </div>
    </dialog>
  );
}
