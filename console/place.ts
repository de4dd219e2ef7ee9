import { useLayoutEffect, useState } from "preact/hooks";

/** A view's address. It is all in the fragment, so no name or search reaches a server's log. */
export interface Place {
  readonly section: string;
  readonly id: string | undefined;
  readonly query: Readonly<Record<string, string | undefined>>;
}

type Query = Readonly<Record<string, string | number | undefined>>;

export function hrefOf(section: string, id?: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === "" ? [] : [[name, String(value)]],
  );
  const search = pairs.length > 0 ? `?${new URLSearchParams(pairs).toString()}` : "";
  return `#/${section}${id === undefined ? "" : `/${encodeURIComponent(id)}`}${search}`;
}

function currentPlace(): Place {
  const [, section = "", id, search] =
    /^#\/([^/?]*)(?:\/([^?]*))?(?:\?(.*))?/.exec(location.hash) ?? [];
  const query = Object.fromEntries(new URLSearchParams(search));
  try {
    return { section, id: id ? decodeURIComponent(id) : undefined, query };
  } catch {
    return { section, id, query };
  }
}

/** Changes this view's query, with no new entry in the browser's history. */
export function amend(changes: Query): void {
  const { section, id, query } = currentPlace();
  history.replaceState(null, "", hrefOf(section, id, { ...query, ...changes }));
  dispatchEvent(new Event("hashchange"));
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useLayoutEffect(() => {
    const update = (): void => setPlace(currentPlace());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return place;
}

export function wholeNumber(text: string | undefined): number | undefined {
  return /^\d{1,15}$/.test(text ?? "") ? Number(text) : undefined;
}
