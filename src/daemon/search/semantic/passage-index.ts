/** All that the passage thread does. Each public method is one short job, with plain data in and out. */
import { existsSync } from "node:fs";
import type Database from "better-sqlite3";
import { HiveError } from "../../../common/errors.ts";
import type { AccessRules } from "../../../common/protocol/daemon.ts";
import { isCorruption } from "../../../common/system/sqlite.ts";
import { Access } from "../../vault/access.ts";
import { isDamage, openForReading } from "../schema.ts";
import { Stems } from "../words/stems.ts";
import { type FoundNote, keywordPassages, type Passage } from "./ranking.ts";
import { type Counts, deleteVectors, type Pending, Vectors } from "./vectors.ts";

/** An access policy as plain data. */
export type Policy = readonly AccessRules[];

export interface LibraryOptions {
  indexFile: string;
  vectorFile: string;
  daemonPolicy: Policy;
}

type TextOf = (path: string) => { stamp: string; text: string } | undefined;

const SLICE_MS = 40;
const CACHE_KIB = 1024;
/** This many replies in a row with one new vector size mean that another model has taken the name. */
const SIZE_CHANGE_AFTER = 3;

/** Remembers the last answer, as a note's passages come one after the other. */
function seenByAny(policies: readonly Policy[]): (path: string) => boolean {
  const accesses = policies.map((policy) => new Access(policy));
  let last = { path: "", visible: false };
  return (path) => {
    if (path !== last.path) last = { path, visible: accesses.some((access) => access.canSee(path)) };
    return last.visible;
  };
}

export class PassageIndex {
  private readonly options: LibraryOptions;
  private readonly access: Access;
  /** The path of sqlite-vec, which is looked for only when a job needs vectors. */
  private readonly extension: () => string;
  private readonly stems = new Stems();
  private vectors: Vectors | undefined;
  private stale: string[] = [];
  private oddSize = { size: 0, times: 0 };

  constructor(options: LibraryOptions, extension: () => string) {
    this.options = options;
    this.extension = extension;
    this.access = new Access(options.daemonPolicy);
  }

  keywords(question: string, notes: FoundNote[]): Passage[] {
    return this.withIndex((textOf) => keywordPassages(question, notes, (path) => textOf(path)?.text ?? "", this.stems));
  }

  /** Chunks some of the notes that differ from the index. Without `afresh`, it goes on with the last comparison. */
  catalogue(afresh: boolean): { more: boolean } {
    this.withIndex((textOf, index) => {
      if (afresh) this.stale = this.withVectors((vectors) => this.compare(index, vectors));
      this.withVectors((vectors) => {
        const until = performance.now() + SLICE_MS;
        while (performance.now() < until) {
          const path = this.stale.pop();
          if (path === undefined) return vectors.prune();
          this.refresh(path, textOf, vectors);
        }
      });
    });
    return { more: this.stale.length > 0 };
  }

  /** Passages without a vector that the daemon and at least one of these callers may see. */
  pending(policies: Policy[], limit: number): Pending[] {
    const visible = seenByAny(policies.map((policy) => [...this.options.daemonPolicy, ...policy]));
    return this.withVectors((vectors) => vectors.pending(visible, limit));
  }

  store(keys: string[], embedded: Float32Array[]): void {
    this.requireSize(embedded[0]?.length ?? 0);
    this.withVectors((vectors) => {
      for (const [at, key] of keys.entries()) if (embedded[at]) vectors.put(key, embedded[at]);
    });
  }

  reject(key: string): void {
    this.withVectors((vectors) => vectors.reject(key));
  }

  /** Gives rejected passages another chance, and returns the policies that the last run built under. */
  resume(): Policy[] {
    return this.withVectors((vectors) => {
      vectors.retryRejected();
      return JSON.parse(vectors.policies());
    });
  }

  savePolicies(policies: Policy[]): void {
    this.withVectors((vectors) => vectors.savePolicies(JSON.stringify(policies)));
  }

  counts(policy?: Policy): Counts {
    return this.withVectors((vectors) => vectors.counts(policy && seenByAny([policy])));
  }

  /** The catalogue may lag behind the index, so each passage is looked up in its note as it is now. */
  nearest(vector: Float32Array, policy: Policy, folder: string, limit: number): Passage[] {
    this.requireSize(vector.length);
    return this.withIndex((textOf) =>
      this.withVectors((vectors) => {
        const passages = vectors.nearest(vector, seenByAny([policy]), folder, limit);
        for (const path of new Set(passages.map(({ path }) => path))) this.refresh(path, textOf, vectors);
        return passages.flatMap((passage) => vectors.relocate(passage));
      }),
    );
  }

  close(): void {
    this.stems.close();
    this.vectors?.close();
  }

  private compare(index: Database.Database, vectors: Vectors): string[] {
    const known = vectors.stamps();
    const notes = index.prepare<[], [string, string]>("SELECT path, stamp FROM files WHERE properties IS NOT NULL");
    const changed: string[] = [];
    for (const [path, stamp] of notes.raw().all()) {
      if (!this.access.canSee(path)) continue;
      // An empty stamp vouches for nothing.
      if (stamp === "" || known.get(path) !== stamp) changed.push(path);
      known.delete(path);
    }
    return [...changed, ...known.keys()];
  }

  private refresh(path: string, textOf: TextOf, vectors: Vectors): void {
    const note = this.access.canSee(path) ? textOf(path) : undefined;
    if (note) vectors.putNote(path, note.stamp, note.text);
    else vectors.dropNote(path);
  }

  private requireSize(size: number): void {
    const stored = this.withVectors((vectors) => vectors.dimensions()) ?? size;
    const times = this.oddSize.size === size ? this.oddSize.times + 1 : 1;
    this.oddSize = { size, times: size === stored ? 0 : times };
    if (size === stored) return;
    if (times < SIZE_CHANGE_AFTER) {
      const cause = `The model sent vectors of ${size} dimensions, and the stored ones have ${stored}.`;
      throw new HiveError("MODEL_FAILED", `${cause} If it keeps doing so, the notes are embedded again.`);
    }
    this.withVectors((vectors) => vectors.forgetVectors());
  }

  /** Opens the index for one job only, since it may be rebuilt at any time. */
  private withIndex<T>(use: (textOf: TextOf, index: Database.Database) => T): T {
    const rebuilding = new HiveError("BUSY", "The search index is being rebuilt. Ask again in a moment.");
    if (!existsSync(this.options.indexFile)) throw rebuilding;
    let index: Database.Database | undefined;
    try {
      index = openForReading(this.options.indexFile, CACHE_KIB);
      const note = index.prepare<[string], ReturnType<TextOf>>(
        "SELECT stamp, text FROM files JOIN texts ON file = id WHERE path = ?",
      );
      return use((path) => note.get(path), index);
    } catch (error) {
      throw isDamage(error) ? rebuilding : error;
    } finally {
      index?.close();
    }
  }

  /** Runs one transaction. A cache that is damaged or was deleted starts again empty. */
  private withVectors<T>(use: (vectors: Vectors) => T): T {
    const file = this.options.vectorFile;
    const discard = () => {
      this.vectors?.close();
      this.vectors = undefined;
      deleteVectors(file);
    };
    const attempt = () => {
      this.vectors ??= new Vectors(file, this.extension());
      const { vectors } = this;
      return vectors.together(() => use(vectors));
    };
    if (!existsSync(file)) discard();
    try {
      return attempt();
    } catch (error) {
      // The fault may be the index's, and vectors cost money: only a cache that fails by itself is thrown away.
      if (!isCorruption(error) || this.vectors?.isSound()) throw error;
      discard();
      return attempt();
    }
  }
}
