/** Search by meaning in one source: its vectors, the build that fills them, and the passages nearest to a query. */
import { hash } from "node:crypto";
import { join } from "node:path";
import type { Logger } from "pino";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import { withDeadline } from "../../async/abort.ts";
import { inSlices } from "../../async/slices.ts";
import type { Access } from "../../vault/access.ts";
import type { Filter } from "../filter.ts";
import type { WeighedQuery } from "../keyword/candidates.ts";
import type { LiveIndex } from "../live-index.ts";
import { vectorKey } from "../passages/passage.ts";
import type { Reader } from "../reader.ts";
import { Askers } from "./askers.ts";
import { Embedder, PROBES } from "./embedder.ts";
import type { Encoder } from "./encoder.ts";
import { cosine, quantize, type Vector } from "./vector.ts";
import { CACHE_VERSION, Vectors } from "./vectors.ts";

interface Parts {
  index: LiveIndex;
  encoder: Encoder;
  /** Holds the vector files. */
  folder: string;
  keptMs: number;
  /** The daemon's own policy. What it hides is never embedded. */
  access: Access;
  /** A passage waits until a caller that may see it has searched. */
  waitsForAskers: boolean;
  log: Logger;
}

/** Up to this many vectors are all compared exactly. */
const EXACT = 600;
const SHORTLISTS = [250, 2000, 16_000];
const LOOKED_UP_TOGETHER = 50;
const FEW_PATHS = 2000;
/** A query waits for a few lessons that were just written, so that they are found by their meaning at once. */
const FRESH_MEMORIES = 20;
const FRESH_WAIT_MS = 1000;

export class Meaning {
  readonly encoder: Encoder;
  readonly embedder: Embedder;
  /** The name that this source's files for this model start with. */
  readonly name: string;
  /** Why the last query could not be searched by meaning. */
  problem: string | null = null;
  private readonly vectors: Vectors;
  private readonly askers: Askers | undefined;
  private readonly access: Access;
  private zero = { losses: -1, cosine: 0 };

  constructor({ index, encoder, folder, keptMs, access, waitsForAskers, log }: Parts) {
    this.encoder = encoder;
    this.access = access;
    this.name = hash("sha256", JSON.stringify([CACHE_VERSION, index.root, encoder.identity])).slice(0, 16);
    this.vectors = new Vectors(join(folder, `${this.name}.sqlite`));
    this.embedder = new Embedder({ index, encoder, vectors: this.vectors, keptMs, log });
    this.askers = waitsForAskers ? new Askers(join(folder, `${this.name}.askers.json`)) : undefined;
    this.allow(this.askers ? this.askers.resumed() : () => true);
  }

  askedBy(access: Access): void {
    this.allow(this.askers?.add(access));
  }

  /** The vectors of texts, from the cache where it has them. Gives up after `waitMs` with a DEADLINE error. */
  async vectorsOf(texts: readonly string[], waitMs: number, cancelled: AbortSignal): Promise<Vector[]> {
    const { losses } = this.vectors;
    const late = () => new HiveError("DEADLINE", `The model did not answer within ${waitMs / 1000} s.`);
    try {
      const known = texts.map((text) => this.vectors.get(vectorKey(text)));
      const missing = texts.filter((_, at) => !known[at]);
      if (missing.length === 0) return known.filter((vector) => vector !== undefined);
      const encoded = await withDeadline(waitMs, late, [cancelled], (signal) =>
        this.encoder.encode(missing, signal).catch((error) => Promise.reject(signal.aborted ? signal.reason : error)),
      );
      const fresh = encoded.map(quantize);
      if (fresh[0]) this.vectors.requireFit(fresh[0]);
      this.embedder.modelAnswered();
      this.problem = null;
      return known.flatMap((vector) => vector ?? fresh.shift() ?? []);
    } catch (error) {
      // A hook does not wait for the local model to load, and that is no fault.
      const isLoading = !this.encoder.remote && error instanceof HiveError && error.code === "DEADLINE";
      if (!cancelled.aborted && !isLoading) this.problem = errorMessage(error);
      throw error;
    } finally {
      if (this.vectors.losses !== losses) this.embedder.wake();
    }
  }

  waitForFreshMemories(ms: number): Promise<void> {
    return this.embedder.waitWhile(
      ({ memoriesWaiting }) => memoriesWaiting > 0 && memoriesWaiting <= FRESH_MEMORIES,
      Math.min(ms, FRESH_WAIT_MS),
    );
  }

  stored(key: number): Vector | undefined {
    const { losses } = this.vectors;
    const vector = this.vectors.get(key);
    if (this.vectors.losses !== losses) this.embedder.wake();
    return vector;
  }

  /** About 0 for unrelated texts, whatever the model, and 1 for the same. */
  similarity(a: Vector, b: Vector): number {
    const zero = this.zeroCosine();
    return (cosine(a, b) - zero) / (1 - zero);
  }

  /** The ids of the nearest passages. The filter comes before the limit, so hidden notes take no places. */
  async nearest(reader: Reader, vector: Vector, query: WeighedQuery, filter: Filter, access: Access, limit: number) {
    const inScope = this.keysInScope(reader, query, filter);
    const isExact = inScope !== undefined && inScope.length <= EXACT;
    const among = inScope && new Set(inScope);
    let found: number[] = [];
    for (const size of SHORTLISTS) {
      const keys = isExact ? [...(among ?? [])] : await this.vectors.shortlist(vector, Math.max(size, limit), among);
      const scored: [key: number, cosine: number][] = [];
      await inSlices(keys, (key) => {
        const other = this.stored(key);
        if (other) scored.push([key, cosine(vector, other)]);
      });
      const best = scored.sort((a, b) => b[1] - a[1]).map(([key]) => key);
      const starts = best.map((_, at) => at).filter((at) => at % LOOKED_UP_TOGETHER === 0);
      found = [];
      await inSlices(starts, (start) => {
        if (found.length >= limit) return;
        const rows = reader.withVectors(best.slice(start, start + LOOKED_UP_TOGETHER), query.conditions);
        for (const { path, passage } of rows) if (found.length < limit && access.canSee(path)) found.push(passage);
      });
      if (isExact || found.length >= limit || keys.length < size) break;
    }
    return found;
  }

  async close(): Promise<void> {
    await this.embedder.close();
    this.vectors.close();
  }

  /** Undefined where the scope is so wide that the nearest of all vectors have enough in it. */
  private keysInScope(reader: Reader, { scope, passages }: WeighedQuery, filter: Filter): number[] | undefined {
    if (filter.paths && filter.paths.length <= FEW_PATHS) return reader.vectorKeysOf(filter.paths);
    return scope && (passages <= EXACT || passages < reader.count("") / 8) ? reader.vectorKeys(scope) : undefined;
  }

  private zeroCosine(): number {
    if (this.zero.losses === this.vectors.losses) return this.zero.cosine;
    const probes = PROBES.flatMap(({ key }) => this.vectors.get(key) ?? []);
    const pairs = probes.flatMap((a, at) => probes.slice(at + 1).map((b) => cosine(a, b)));
    const mean = Math.min(0.95, pairs.reduce((sum, value) => sum + value, 0) / (pairs.length || 1));
    if (probes.length === PROBES.length) this.zero = { losses: this.vectors.losses, cosine: mean };
    return mean;
  }

  private allow(mayEmbed: ((path: string) => boolean) | undefined): void {
    if (mayEmbed) this.embedder.allow((path) => this.access.canSee(path) && mayEmbed(path));
  }
}
