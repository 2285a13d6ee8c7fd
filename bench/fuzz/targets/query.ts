import { openSqlite } from "../../../src/common/system/sqlite.ts";
import { anyForm, formsOf, near } from "../../../src/daemon/search/keyword/forms.ts";
import { parseQuery } from "../../../src/daemon/search/keyword/query.ts";
import { languageOf } from "../../../src/daemon/search/words/languages.ts";
import { TOKENIZER, tokensOf } from "../../../src/daemon/search/words/tokens.ts";
import { type Grammar, ODD_CHARACTERS, shaped } from "../shapes.ts";
import { hold, type Target } from "../target.ts";

const QUERY: Grammar = {
  samples: ['backup "restore drill" -draft deploy*', "東京の天気 서울에서 กรุงเทพ", "NEAR(a b, 2) body:x AND {a}: ^b"],
  pieces: [...'   \n""“”«»*-#^:(){}+,\'\\aの가ก™ﷺ𠀀', "AND", "OR", "NOT", "NEAR", "went", "the ", ...ODD_CHARACTERS],
};

export const query: Target = {
  generate(random, size) {
    const anyCharacter = String.fromCodePoint(random.between(0, random.pick([0x3000, 0x1ffff])));
    return shaped(random, { ...QUERY, pieces: [...QUERY.pieces, anyCharacter, `${anyCharacter} `] }, size);
  },
  check(text) {
    const { terms, excluded } = parseQuery(text);
    hold(terms.length <= 32 && excluded.length <= 32, "a query has at most 32 terms");
    const db = openSqlite(":memory:", {});
    try {
      const note = text.slice(0, 4000).normalize();
      const language = languageOf(note);
      db.exec(`CREATE VIRTUAL TABLE words USING fts5(body, content='', tokenize="${TOKENIZER}")`);
      db.prepare("INSERT INTO words (body) VALUES (?)").run(tokensOf(note, language, []));
      const count = db.prepare("SELECT count(*) FROM words WHERE words MATCH ?").pluck();
      for (const some of [terms, excluded]) {
        const [first = [], second = [], ...rest] = some.map((term) => formsOf(term, [language]));
        const forms = [first, second, ...rest].flat();
        count.get(`${anyForm(first)} NOT ${anyForm(second)} OR ${near(first, second)}`);
        const isFound = forms.length === 0 || count.get(anyForm(forms)) === 1;
        hold(text.length > 2000 || isFound, "a query finds a note that consists of it");
      }
    } finally {
      db.close();
    }
  },
};
