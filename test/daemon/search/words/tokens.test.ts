import Database from "better-sqlite3";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { anyForm, formsOf } from "../../../../src/daemon/search/keyword/forms.ts";
import { LANGUAGES } from "../../../../src/daemon/search/words/languages.ts";
import { eachWord, inName, TOKENIZER, tokensOf, wordsOf } from "../../../../src/daemon/search/words/tokens.ts";
import { splitWords } from "../../../../src/daemon/search/words/words.ts";

const db = new Database(":memory:");
db.exec(`CREATE VIRTUAL TABLE words USING fts5(body, marked, tokenize="${TOKENIZER}")`);
afterAll(() => db.close());

function matches(body, name, expression) {
  db.exec("DELETE FROM words");
  db.prepare("INSERT INTO words VALUES (?, ?)").run(tokensOf(body, "en", []), inName(tokensOf(name, "en", [])));
  return db.prepare("SELECT count(*) FROM words WHERE words MATCH ?").pluck().get(expression) === 1;
}

const phrase = (words, prefix, mark = undefined) => anyForm(formsOf({ words, prefix, required: true }, ["en"]), mark);

const text = (maxLength) => fc.string({ unit: fc.constantFrom(..."同期ก𠀋xж、 😀"), maxLength, size: "max" });

test("a phrase is found exactly where its words stand in a row, and an unspaced word also within a run", () => {
  // A spaced word stands between brackets, so that only an unspaced one is found within another.
  const row = (words) => splitWords(words).join(" ").replace(/[xж]+/g, "[$&]");
  let found = 0;
  fc.assert(
    fc.property(text(30), text(4), (note, query) => {
      fc.pre(splitWords(query).length > 0);
      const expected = row(note).includes(row(query));
      if (expected) found++;
      expect(matches(note, "", phrase(splitWords(query), false))).toBe(expected);
      expect(matches("", note, phrase(splitWords(query), false, inName))).toBe(expected);
    }),
    { seed: 5, numRuns: 1000 },
  );
  expect(found).toBeGreaterThan(100);
});

test("a name's tokens are stemmed, and are kept apart from the body's", () => {
  expect(matches("", "deploying servers", phrase(["deploy", "server"], false, inName))).toBe(true);
  expect(matches("", "deploying", phrase(["dep"], true, inName))).toBe(true);
  expect(matches("§deploy deploy", "", phrase(["deploy"], false, inName))).toBe(false);
  expect(matches("", "deploy", phrase(["deploy"], false))).toBe(false);
});

test("a word is passed over only if none of its tokens has a wanted initial", () => {
  const written =
    "Éclairs ßeta Øresund İzmirde useEffect Haustürschlüssel membaca dying Ёлками Άλογα الفاتورة ＡＢＣ Œuvres";
  for (const language of LANGUAGES) {
    for (const word of written.split(" ")) {
      const [{ token, variants, parts }] = wordsOf(word, language);
      for (const wanted of [token, ...variants, ...parts]) {
        // Reading it in another language makes it a new word again.
        wordsOf(word, language === "en" ? "fr" : "en");
        const seen = [];
        eachWord(word, language, (each) => seen.push(each.token), wanted[0]);
        expect(seen, `${word} in ${language}`).toEqual([token]);
      }
    }
  }
  const seen = [];
  eachWord("zebras yawning", "en", (each) => seen.push(each.token), "y");
  expect(seen).toEqual([" ", "yawn"]);
});
