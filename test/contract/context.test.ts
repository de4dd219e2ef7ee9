import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SETTLING_MS } from "../../shared/records/core/request.js";
import { digest } from "../support/independent-digest.js";
import { useService } from "../support/service.js";
import { recordingPorts } from "../support/stored.js";
import { codeOf, listAll, times, uploadContext } from "../support/workflows.js";

const service = useService();
const appendTo =
  (aar) =>
  (part_index, text, final = false) =>
    aar.call("aar_context_append", { context_id: "text", part_index, text, final });

test("parts arrive in any order, repeat harmlessly, and seal without gaps", async () => {
  const aar = service();
  const append = appendTo(aar);
  await append(1, "wo\r\n\nth");
  expect((await append(2, "rée", true)).failure.message).toMatch(/Part 0 is missing/);
  expect((await append(0, "one\nt", true)).failure.message).toMatch(/cannot be the final/);
  expect(codeOf(await aar.call("aar_context_read", { context_id: "text" }))).toBe(
    "validation/INVALID_ARGUMENT",
  );
  await Promise.all(times(3, () => append(0, "one\nt")));
  expect(codeOf(await append(0, "other"))).toBe("conflict/CONTEXT_CONFLICT");
  const sealed = await append(2, "rée", true);
  const digests = ["one\nt", "wo\r\n\nth", "rée"].map(
    (part) => `sha256:${createHash("sha256").update(part).digest("hex")}`,
  );
  expect(sealed.context).toMatchObject({
    sealed: true,
    part_count: 3,
    size_bytes: 16,
    line_count: 4,
    record_count: 3,
    digest: digest(digests),
  });
  expect([await append(2, "rée", true), await append(0, "one\nt")]).toEqual([sealed, sealed]);
  expect(codeOf(await append(3, "more"))).toBe("conflict/CONTEXT_CONFLICT");
  expect(codeOf(await service().call("aar_context_read", { context_id: "text" }))).toBe(
    "validation/REFERENCE_NOT_FOUND",
  );
});

test("a part and a context each have a limit in bytes", async () => {
  const append = appendTo(service({ limits: { context_bytes: 600_000 } }));
  expect(codeOf(await append(0, `${"é".repeat(262_144)}x`))).toBe("budget/PUBLIC_QUOTA_EXCEEDED");
  expect(codeOf(await append(0, "é".repeat(262_144)))).toBeNull();
  expect(codeOf(await append(1, "x".repeat(75_713)))).toBe("budget/PUBLIC_QUOTA_EXCEEDED");
  expect((await append(1, "x".repeat(75_712), true)).context.size_bytes).toBe(600_000);
});

test("slices fit together, whatever the parts and the page size", async () => {
  const text = fc
    .array(fc.constantFrom("a", "é", "計", "😀", "\n", "\n", " ", "\ufeff"), { maxLength: 40 })
    .map((all) => all.join(""));
  const property = fc.asyncProperty(
    text,
    fc.integer({ min: 3, max: 12 }),
    fc.integer({ min: 4, max: 12 }),
    async (whole, partLength, max_bytes) => {
      const aar = service();
      const context = await uploadContext(aar, whole, { partLength });
      expect(context.record_count).toBe(whole.split("\n").filter((line) => line.trim()).length);
      let read = "";
      let cursor;
      do {
        const page = await aar.must("aar_context_read", { context_id: "text", max_bytes, cursor });
        expect(page.slice).toMatchObject({
          start: Buffer.byteLength(read),
          line: read.split("\n").length,
        });
        expect(Buffer.byteLength(page.slice.text)).toBeLessThanOrEqual(max_bytes);
        read += page.slice.text;
        cursor = page.next_cursor;
      } while (cursor);
      expect(read).toBe(whole);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 25 });
});

test.each(["計\\d+é", "^計1\\d*", "\\d+é$", "(?i)X*"])(
  "a search for %s finds each match once, across parts, windows and pages",
  async (pattern) => {
    const aar = service();
    const text = times(
      4000,
      (n) => `計${n}é${n % 7 === 0 ? "\n" : n % 501 === 0 ? "xx" : "😀"}`,
    ).join("");
    await uploadContext(aar, text, { partLength: 7001 });
    const expected = [...text.matchAll(new RegExp(pattern.replace("(?i)", ""), "gimu"))].filter(
      (match) => match[0],
    );
    const matches = await listAll(aar, "aar_context_read", "matches", {
      context_id: "text",
      pattern,
      limit: 97,
    });
    expect(matches.map((match) => match.text)).toEqual(expected.map((match) => match[0]));
    const [last, before] = [matches.at(-1), text.slice(0, expected.at(-1).index)];
    expect(last).toMatchObject({
      start: Buffer.byteLength(before),
      line: before.split("\n").length,
    });
    expect(last.excerpt).toContain(last.text);
  },
);

test("a pattern that would backtrack for ever just does not match, and a huge one is refused", async () => {
  const aar = service();
  await uploadContext(aar, `${"a".repeat(20_000)}!`);
  expect(
    await listAll(aar, "aar_context_read", "matches", { context_id: "text", pattern: "(a+)+$" }),
  ).toEqual([]);
  for (const pattern of ["(a?){900}a{900}", "(a{1000}){1000}", "(?=a)", "("]) {
    expect(codeOf(await aar.call("aar_context_read", { context_id: "text", pattern }))).toBe(
      "validation/INVALID_ARGUMENT",
    );
  }
});

test("a deleted context is gone, and a retry of its deletion spares a later upload", async () => {
  const written = recordingPorts();
  const aar = service({ wrap: written.wrap });
  await uploadContext(aar, "doomed");
  await uploadContext(aar, "other", { context_id: "another" });
  const deletion = { context_id: "text", idempotency_key: "once" };
  expect(await aar.call("aar_context_delete", deletion)).toMatchObject({
    deleted: true,
    replayed: false,
  });
  expect(await written.stillStored()).not.toContain("doomed");
  await uploadContext(aar, "later");
  expect((await aar.call("aar_context_delete", deletion)).replayed).toBe(true);
  expect(await listAll(aar, "aar_context_list", "contexts", { limit: 1 })).toMatchObject([
    { context_id: "another" },
    { context_id: "text", size_bytes: 5 },
  ]);
});

test("a first part that lands late does not bring back the id of a deleted context", async () => {
  const aar = service();
  let late;
  const wrap = ({ store }) => ({
    store: {
      get: (keys) => store.get(keys),
      async commit(writes) {
        if (late) return store.commit(writes);
        late = () => store.commit(writes);
        return "unknown";
      },
    },
  });
  await appendTo(aar)(0, "Registers the tenant.");
  await aar.must("aar_context_delete", { context_id: "text" });
  await appendTo(aar.another({ wrap }))(0, "one ");
  await aar.must("aar_context_delete", { context_id: "text" });
  expect(await late()).toBe("committed");
  await appendTo(aar)(1, "two", true);
  aar.passTime(SETTLING_MS);
  await aar.sweep();
  const { slice } = await aar.must("aar_context_read", { context_id: "text" });
  expect(slice.text).toBe("one two");
});
