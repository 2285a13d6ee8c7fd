/** Finds a query's terms in a text, and the place where most of them meet. */
import { isAscii } from "../words/folding.ts";
import type { Language } from "../words/languages.ts";
import { eachWord, type Word } from "../words/tokens.ts";
import { type Form, PART_STRENGTH } from "./forms.ts";
import type { Term } from "./query.ts";

export interface WeightedTerm extends Term {
  forms: readonly Form[];
  /** How many passages have it. */
  count: number;
  /** Its inverse document frequency. */
  weight: number;
}

export interface Occurrence {
  /** An offset in the text. */
  at: number;
  /** The numbers in the text of its first word, and of the word after it. */
  from: number;
  to: number;
  term: WeightedTerm;
  /** 1 for the very word, and less for another form, a part or a synonym. */
  strength: number;
}

interface Sought {
  term: WeightedTerm;
  form: Form;
  spelling: string;
}

const MAX_OCCURRENCES = 1000;
const OTHER_FORM_STRENGTH = 0.9;
/** In Vietnamese a syllable with other accents is another word. One that is typed without any may be either. */
const OTHER_ACCENT_STRENGTH = 0.3;

function standsAt({ tokens, prefix }: Form, tokenAt: (offset: number) => string | undefined): boolean {
  return tokens.every((token, at) =>
    prefix && at === tokens.length - 1 ? tokenAt(at)?.startsWith(token) : tokenAt(at) === token,
  );
}

export class TermFinder {
  /** In the order of the query. */
  readonly terms: readonly WeightedTerm[];
  private readonly byFirstToken = new Map<string, Sought[]>();
  private readonly prefixes: Sought[] = [];
  private readonly initials: string;

  constructor(terms: readonly WeightedTerm[]) {
    this.terms = terms;
    const tokens = terms.flatMap(({ forms }) => forms.flatMap((form) => form.tokens));
    this.initials = [...new Set(tokens.map((token) => token.charAt(0)))].join("");
    for (const term of terms) {
      const spelling = term.words[0]?.toLowerCase() ?? "";
      for (const form of term.forms) {
        const [first = "", second] = form.tokens;
        const sought = { term, form, spelling };
        if (form.prefix && second === undefined) this.prefixes.push(sought);
        else this.byFirstToken.set(first, [...(this.byFirstToken.get(first) ?? []), sought]);
      }
    }
  }

  /** In text order. */
  find(text: string, language: Language): Occurrence[] {
    const words: Word[] = [];
    const offsets: number[] = [];
    const keep = (word: Word, at: number) => {
      words.push(word);
      offsets.push(at);
    };
    eachWord(text, language, keep, this.initials);
    const found: Occurrence[] = [];
    const add = ({ term }: Sought, from: number, length: number, strength: number) => {
      const twin = found.slice(-4).find((other) => other.term === term && other.from === from);
      if (twin) twin.strength = Math.max(twin.strength, strength);
      else found.push({ at: offsets[from] ?? 0, from, to: from + length, term, strength });
    };
    for (let index = 0; index < words.length && found.length < MAX_OCCURRENCES; index++) {
      const word = words[index];
      if (!word) break;
      for (const sought of this.startingWith(word.token)) {
        const { form, spelling } = sought;
        if (!standsAt(form, (offset) => words[index + offset]?.token)) continue;
        const otherwise = language === "vi" && !isAscii(spelling) ? OTHER_ACCENT_STRENGTH : OTHER_FORM_STRENGTH;
        const isSame = form.tokens.length > 1 || spelling === word.spelling;
        add(sought, index, form.tokens.length, form.strength * (isSame ? 1 : otherwise));
      }
      if (word.variants.length + word.parts.length === 0) continue;
      const others = [...word.variants, ...word.parts];
      for (const [at, token] of others.entries()) {
        const strength = at < word.variants.length ? OTHER_FORM_STRENGTH : PART_STRENGTH;
        for (const sought of this.startingWith(token)) {
          if (standsAt(sought.form, (offset) => others[at + offset]))
            add(sought, index, 1, sought.form.strength * strength);
        }
      }
    }
    return found;
  }

  private startingWith(token: string): readonly Sought[] {
    let all = this.byFirstToken.get(token) ?? NOTHING;
    for (const sought of this.prefixes) if (token.startsWith(sought.form.tokens[0] ?? "")) all = [...all, sought];
    return all;
  }
}

const NOTHING: readonly Sought[] = [];

/** The weight of the distinct terms, each by its strongest occurrence. */
export function weightOf(found: readonly Occurrence[]): number {
  const strongest = new Map<WeightedTerm, number>();
  for (const { term, strength } of found) strongest.set(term, Math.max(strength, strongest.get(term) ?? 0));
  let weight = 0;
  for (const [term, strength] of strongest) weight += term.weight * strength;
  return weight;
}

/** The stretch of at most `width` characters whose distinct terms weigh the most. The first wins a tie. */
export function bestWindow(found: readonly Occurrence[], width: number): { weight: number; from: number; to: number } {
  const inside = new Map<WeightedTerm, number>();
  let best = { weight: 0, first: 0, last: -1 };
  let weight = 0;
  let first = 0;
  for (const [last, { at, term }] of found.entries()) {
    const before = inside.get(term) ?? 0;
    inside.set(term, before + 1);
    if (before === 0) weight += term.weight;
    for (let oldest = found[first]; oldest && at - oldest.at > width; oldest = found[++first]) {
      const left = (inside.get(oldest.term) ?? 0) - 1;
      inside.set(oldest.term, left);
      if (left === 0) weight -= oldest.term.weight;
    }
    if (weight > best.weight + 1e-9) best = { weight, first, last };
  }
  const within = found.slice(best.first, best.last + 1);
  return { weight: weightOf(within), from: within[0]?.at ?? 0, to: within.at(-1)?.at ?? 0 };
}
