import Database from "better-sqlite3";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { inName, phrase, TOKENIZER, tokenBytes, tokensOf } from "../../../../src/daemon/search/words/tokens.ts";
import { splitFinely, splitWords } from "../../../../src/daemon/search/words/words.ts";

const db = new Database(":memory:");
db.exec(`CREATE VIRTUAL TABLE words USING fts5(body, marked, tokenize="${TOKENIZER}")`);
afterAll(() => db.close());

function matches(body, name, expression) {
  db.exec("DELETE FROM words");
  db.prepare("INSERT INTO words VALUES (?, ?)").run(tokenBytes(Buffer.from(body)), inName(tokensOf(name)));
  return db.prepare("SELECT count(*) FROM words WHERE words MATCH ?").pluck().get(expression) === 1;
}

const text = (maxLength) => fc.string({ unit: fc.constantFrom(..."同期ก𠀋xж、 😀"), maxLength, size: "max" });

test("a phrase is found exactly where its words and characters stand in a row", () => {
  const row = (folded) => ` ${splitFinely(folded).join(" ")} `;
  let found = 0;
  fc.assert(
    fc.property(text(30), text(4), (note, query) => {
      fc.pre(splitWords(query).length > 0);
      const expected = row(note).includes(row(query));
      if (expected) found++;
      const wanted = phrase(splitWords(query), false);
      expect(matches(note, "", wanted)).toBe(expected);
      expect(matches("", note, inName(wanted))).toBe(expected);
    }),
    { numRuns: 1000 },
  );
  expect(found).toBeGreaterThan(100);
});

test("a name's tokens are stemmed, and are kept apart from the body's", () => {
  expect(matches("", "deploying servers", inName(phrase(["deploy", "server"], false)))).toBe(true);
  expect(matches("", "deploying", inName(phrase(["dep"], true)))).toBe(true);
  expect(matches("§deploy deploy", "", inName(phrase(["deploy"], false)))).toBe(false);
  expect(matches("", "deploy", phrase(["deploy"], false))).toBe(false);
});
