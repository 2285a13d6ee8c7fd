/** A folder whose passages can be ranked: the vault, or the conversations. */
import { errorMessage, HiveError } from "../../common/errors.ts";
import { startOf } from "../../common/wording.ts";
import type { Access } from "../vault/access.ts";
import type { Filter } from "./filter.ts";
import { weigh } from "./keyword/candidates.ts";
import { parseQuery, type Query } from "./keyword/query.ts";
import type { LiveIndex } from "./live-index.ts";
import { findByWords, type RankedPassage, type RankRequest, rank } from "./ranking/rank.ts";
import type { MeaningOutcome } from "./retrieval.ts";
import type { Meaning } from "./semantic/meaning.ts";
import type { Vector } from "./semantic/vector.ts";

export interface SourceRequest extends Pick<RankRequest, "text" | "group" | "limit"> {
  /** Quotes, stars and minus signs are only punctuation. */
  prose: boolean;
  filter: Filter;
  access: Access;
  /** The query may be sent to an endpoint. */
  mayLeave: boolean;
  waitMs: number;
  signal: AbortSignal;
}

export interface SourceAnswer {
  ranked: RankedPassage[];
  query: Query;
  partial: boolean;
  meaning: MeaningOutcome;
}

const QUERY_CHARACTERS = 600;
/** How many passages meaning offers beyond the limit. */
const SPARE_NEAREST = 10;

export class Source {
  readonly index: LiveIndex;
  readonly meaning: Meaning | undefined;
  private readonly markOf: (path: string) => string;

  constructor(index: LiveIndex, meaning: Meaning | undefined, markOf = (_path: string) => "") {
    this.index = index;
    this.meaning = meaning;
    this.markOf = markOf;
  }

  /** The search by meaning, if it can take a text of this kind now. */
  meaningFor({ english, mayLeave }: { english: boolean; mayLeave: boolean }): Meaning | undefined {
    const encoder = this.meaning?.encoder;
    if (!encoder || (encoder.remote && !mayLeave) || (encoder.englishOnly && !english)) return undefined;
    return encoder.obstacle() ? undefined : this.meaning;
  }

  async rank(request: SourceRequest): Promise<SourceAnswer> {
    const { text, prose, filter, access, limit, signal } = request;
    const query = parseQuery(text, prose);
    const encoding = this.encode(request, query);
    const { meaning } = this;
    const byNote = request.group === "file";
    const answering = this.index.read(signal, async (reader, partial) => {
      // A word's synonyms would only crowd a list of notes that was asked for by keywords.
      const weighed = weigh(reader, query, filter, { prose, synonyms: prose && query.english, byNote });
      const asked = { ...request, query: weighed, excludes: query.excluded.length > 0, markOf: this.markOf };
      // The model's thread reads the query meanwhile.
      const byWords = reader.snapshot(() => findByWords(reader, asked));
      const { vector, outcome } = await encoding;
      const byMeaning = vector &&
        meaning && {
          nearest: await meaning.nearest(reader, vector, weighed, filter, access, limit + SPARE_NEAREST),
          similarityTo(key: number) {
            const other = meaning.stored(key);
            return other && meaning.similarity(vector, other);
          },
        };
      const ranked = reader.snapshot(() => rank(reader, asked, byWords, byMeaning));
      return { ranked, query, partial, meaning: outcome };
    });
    const [answer] = await Promise.all([answering, encoding]);
    return answer;
  }

  async close(): Promise<void> {
    await this.meaning?.close();
    await this.index.close();
  }

  private async encode(request: SourceRequest, query: Query): Promise<{ vector?: Vector; outcome: MeaningOutcome }> {
    const { text, mayLeave, access, waitMs, signal } = request;
    // An unfinished word means nothing to a model, and an excluded one would draw its passages near.
    const hasMeaning = query.terms.length > 0 && !query.terms.some(({ prefix }) => prefix);
    const meaning = hasMeaning ? this.meaningFor({ english: query.english, mayLeave }) : undefined;
    if (!meaning) return { outcome: { state: "skipped" } };
    const meant = query.excluded.length > 0 ? query.terms.flatMap(({ words }) => words).join(" ") : text;
    const until = performance.now() + waitMs;
    meaning.askedBy(access);
    try {
      const [[vector]] = await Promise.all([
        meaning.vectorsOf([startOf(meant, QUERY_CHARACTERS)], waitMs, signal),
        // The build learns of a write only once the index has it.
        this.index.read(signal, () => {}),
      ]);
      await meaning.waitForFreshMemories(Math.max(0, until - performance.now()));
      return { ...(vector && { vector }), outcome: { state: "used" } };
    } catch (error) {
      signal.throwIfAborted();
      const stalled = error instanceof HiveError && error.code === "DEADLINE";
      return { outcome: { state: "failed", problem: errorMessage(error), stalled } };
    }
  }
}
