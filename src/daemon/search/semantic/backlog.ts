/** The passages that wait for a vector: lessons and conversations first, then the notes that changed last, then PDFs. */
import { inSlices } from "../../async/slices.ts";
import { modelInput } from "../passages/wording.ts";
import { isPdf } from "../pdf/pdf-reader.ts";
import type { Embeddable, Reader } from "../reader.ts";
import type { Vectors } from "./vectors.ts";

export interface Pending {
  key: number;
  input: string;
}

type Waiting = Pick<Embeddable, "passage" | "modified">;

const PAGE_ROWS = 500;

export class Backlog {
  /** The keys of the texts that the model refused. */
  readonly rejected = new Set<number>();
  /** How many passages may not go to the model. */
  private withheld = 0;
  private readable = 0;
  /** Each is taken from its end. */
  private memories: Waiting[] = [];
  private notes: Waiting[] = [];
  /** How far the index has been gone through, and for which state of the index, the vectors and the permissions. */
  private seen = { passage: 0, state: [] as unknown[] };
  private readonly vectors: Vectors;
  private readonly englishOnly: boolean;

  constructor(vectors: Vectors, englishOnly: boolean) {
    this.vectors = vectors;
    this.englishOnly = englishOnly;
  }

  get size(): number {
    return this.memories.length + this.notes.length;
  }

  counts(): { embedded: number; rejected: number; total: number } {
    const total = Math.max(0, this.readable - this.withheld);
    const rejected = this.rejected.size;
    return { embedded: Math.max(0, total - this.size - rejected), rejected, total };
  }

  get memoriesWaiting(): number {
    return this.memories.length;
  }

  /** Takes in the passages that are new to the index. With another `mayEmbed`, it looks at all of them again. */
  async refresh(reader: Reader, mayEmbed: (path: string) => boolean, signal: AbortSignal): Promise<void> {
    const state = [reader, this.vectors.losses, mayEmbed];
    if (state.some((part, at) => part !== this.seen.state[at])) {
      this.seen = { passage: 0, state };
      [this.memories, this.notes, this.withheld] = [[], [], 0];
    }
    const before = { size: this.size, passage: this.seen.passage };
    const visit = ({ passage, kind, english, vectorKey, path, modified }: Embeddable) => {
      const isReadable = vectorKey !== 0 && (english === 1 || !this.englishOnly);
      if (isReadable && !this.vectors.has(vectorKey)) {
        if (mayEmbed(path))
          (kind === "note" ? this.notes : this.memories).push({ passage, modified: isPdf(path) ? 0 : modified });
        else this.withheld++;
      }
      this.seen.passage = passage;
    };
    await inSlices(this.unseen(reader), visit, signal);
    if (this.seen.passage !== before.passage || this.size === 0) this.readable = reader.embeddable(this.englishOnly);
    if (this.size === before.size) return;
    for (const list of [this.memories, this.notes])
      list.sort((a, b) => a.modified - b.modified || a.passage - b.passage);
  }

  /** The next texts to embed. They stay in the backlog until they have a vector, or are rejected. */
  next(reader: Reader, limit: number): Pending[] {
    const found = new Map<number, Pending>();
    // A long run of passages that are gone is dropped over several calls.
    let steps = PAGE_ROWS;
    for (const list of [this.memories, this.notes]) {
      for (let at = list.length - 1; at >= 0 && found.size < limit && steps-- > 0; at--) {
        const passage = reader.passage(list[at]?.passage ?? 0);
        const key = passage?.vectorKey ?? 0;
        if (!passage || this.rejected.has(key) || this.vectors.has(key)) list.splice(at, 1);
        else found.set(key, { key, input: modelInput(passage) });
      }
    }
    return [...found.values()];
  }

  private *unseen(reader: Reader): Generator<Embeddable> {
    for (;;) {
      const page = reader.passagesAfter(this.seen.passage, PAGE_ROWS);
      yield* page;
      if (page.length < PAGE_ROWS) return;
    }
  }
}
