import fc from "fast-check";
import { badValues } from "./bad-values.js";

type Path = readonly (string | number)[];

/** Every place in some arguments, with the JSON type that belongs there. */
function placesIn(value: any, path: Path = []): [Path, string][] {
  const inner = value !== null && typeof value === "object" ? Object.entries(value) : [];
  return [
    [path, typeof value],
    ...inner.flatMap(([key, field]) => placesIn(field, [...path, key])),
  ];
}

/**
 * The JSON text of good arguments, with one to three places spoilt. A place gets a bad value, or
 * an id of the wrong kind, or goes missing. The optional arguments that were left out are places too.
 */
export function spoilt(args: object, schema: any, ids: readonly string[]) {
  const optional = Object.entries<any>(schema.properties)
    .filter(([name]) => !(name in args))
    .map(([name, { type }]): [Path, string] => [[name], type === "integer" ? "number" : type]);
  const places = [...placesIn(args).slice(1), ...optional];
  const edit = fc.record({
    place: fc.oneof(
      { weight: 30, arbitrary: fc.constantFrom(...places, [["unknown"], "string"]) },
      fc.constant([[], "object"]),
    ),
    how: fc.constantFrom("alike", "alike", "alike", "alike", "any", "any", "id", "missing"),
    bad: badValues,
    id: fc.constantFrom(...ids),
  });
  return fc.oneof(fc.tuple(edit), fc.array(edit, { minLength: 1, maxLength: 3 })).map((edits) => {
    const root = { args: structuredClone(args) };
    const texts = edits.map(({ place: [path, type], how, bad, id }: any, index) => {
      const steps = ["args", ...path];
      const holder = steps.slice(0, -1).reduce((inner, step) => inner?.[step], root);
      if (holder !== null && typeof holder === "object")
        holder[steps.at(-1)] = how === "missing" ? undefined : `@${index}@`;
      return how === "id" ? JSON.stringify(id) : (how === "alike" && bad[type]) || bad.any;
    });
    return (JSON.stringify(root.args) ?? "null").replace(/"@(\d)@"/g, (_, index) => texts[index]);
  });
}
