import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { errorMessage, HiveError, isAbsent } from "../../common/errors.ts";
import type { Settings } from "../../common/settings/load.ts";
import { Access } from "../vault/access.ts";
import type { Changes } from "../vault/changes.ts";
import type { SkippedNote } from "./indexing/index-writer.ts";
import { Indexer, threadLimits } from "./indexing/indexer.ts";
import { parseQuery } from "./keyword/query.ts";
import { type Hit, rank } from "./keyword/rank.ts";
import { type RecentNote, type RecentRequest, recentNotes } from "./keyword/recent.ts";
import { Audit, type AuditRequest, type Findings } from "./links/audit.ts";
import { type Backlink, type Census, Graph, type OutgoingLink } from "./links/graph.ts";
import type { LinkResolver } from "./links/resolver.ts";
import { Reader, type Scope } from "./reader.ts";
import { Scanner, scanPattern } from "./scan/scanner.ts";
import { indexFile, isDamage } from "./schema.ts";
import { Stems } from "./words/stems.ts";

export interface SearchRequest extends Scope {
  text: string;
  mode: "ranked" | "literal" | "regex";
  limit: number;
  signal: AbortSignal;
}

export interface SearchResult {
  hits: Hit[];
  /** How the hits were found: a ranked search without any falls back to a literal scan. */
  mode: SearchRequest["mode"];
  /** A scan stopped at the limit, with more to find. */
  more: boolean;
  /** The query was longer than a ranked search takes. */
  cut: boolean;
  /** The vault was still being scanned. */
  partial: boolean;
}

const MAX_FALLBACK_LENGTH = 200;

/** The vault's search index: a cache of its files that follows every announced change. */
export class SearchIndex {
  private readonly settings: Settings;
  private readonly root: string;
  private readonly file: string;
  private readonly access: Access;
  private readonly indexer: Indexer;
  private readonly scanner: Scanner;
  private readonly stopListening: () => void;
  private reader: Reader | undefined;
  private graph: Graph | undefined;
  private stems: Stems | undefined;

  constructor({ settings, changes, log }: { settings: Settings; changes: Changes; log: Logger }) {
    const { vaultPath: root, maxNoteBytes, maxFrontmatterBytes } = settings;
    this.settings = settings;
    this.root = root;
    this.file = indexFile(settings.cacheDir, root);
    this.access = new Access([settings]);
    this.scanner = new Scanner(settings.scanTimeoutS, threadLimits(maxNoteBytes));
    this.indexer = new Indexer({ file: this.file, root, maxNoteBytes, maxFrontmatterBytes }, log);
    this.indexer.on("reset", () => {
      this.reader?.close();
      this.reader = undefined;
    });
    this.stopListening = changes.listen((change) => this.indexer.announce(change));
  }

  /** `skipped` leaves out what the daemon hides. While the index is down, it holds the reason under the path "". */
  status(): { indexing: boolean; notes: number; skipped: SkippedNote[] } {
    const { scanning, progress, failure } = this.indexer;
    const skipped = failure ? [{ path: "", reason: failure.message }] : (progress?.skipped ?? []);
    return {
      indexing: scanning,
      notes: progress?.notes ?? 0,
      skipped: skipped.filter(({ path }) => this.access.canSee(path)),
    };
  }

  async search(request: SearchRequest): Promise<SearchResult> {
    if (request.mode !== "ranked") return this.scan(request);
    const query = parseQuery(request.text);
    const ranked = await this.read(request.signal, (reader, partial): SearchResult => {
      this.stems ??= new Stems();
      const { stems } = this;
      const notes = this.indexer.progress?.notes ?? 0;
      const hits = reader.snapshot(() => rank(reader, stems, { ...request, query, notes }));
      return { hits, mode: "ranked", more: false, cut: query.cut, partial };
    });
    const excludes = query.excluded.length > 0 && query.terms.length > 0;
    if (ranked.hits.length > 0 || excludes || request.text.length > MAX_FALLBACK_LENGTH) return ranked;
    try {
      const scanned = await this.scan({
        ...request,
        text: request.text.trim().replace(/^"(.+)"$/, "$1"),
        mode: "literal",
      });
      return scanned.hits.length > 0 ? scanned : ranked;
    } catch (error) {
      // A word search that found nothing is a valid answer, even if the fallback scan runs out of time.
      if (error instanceof HiveError && error.code === "DEADLINE" && !request.signal.aborted) return ranked;
      throw error;
    }
  }

  recent(
    request: RecentRequest,
    signal: AbortSignal,
  ): Promise<{ notes: RecentNote[]; total: number; partial: boolean }> {
    const isGone = (path: string) => !existsSync(join(this.root, path));
    return this.read(signal, (reader, partial) => ({ ...recentNotes(reader, request, isGone), partial }));
  }

  /** Of all notes, whoever may see them. */
  aliases(signal: AbortSignal): Promise<Map<string, string[]>> {
    return this.read(signal, (reader) => reader.aliases());
  }

  /** Resolves links among the files that `access` shows now. Later changes do not reach it. */
  resolver(access: Access, signal: AbortSignal): Promise<LinkResolver> {
    return this.readGraph(signal, (graph) => graph.resolver(this.indexer.progress?.layout ?? 0, access));
  }

  backlinks(path: string, access: Access, signal: AbortSignal): Promise<Backlink[]> {
    return this.readGraph(signal, (graph) => graph.backlinks(path, access, signal));
  }

  outgoing(path: string, access: Access, signal: AbortSignal): Promise<OutgoingLink[]> {
    return this.readGraph(signal, (graph) => graph.outgoing(path, access));
  }

  census(folder: string, access: Access, signal: AbortSignal): Promise<Census> {
    return this.readGraph(signal, (graph) => graph.census(folder, this.settings.staleDays, access, signal));
  }

  stalest(folder: string, limit: number, access: Access, signal: AbortSignal): Promise<string[]> {
    return this.readGraph(signal, (graph) => graph.stalest(folder, this.settings.staleDays, limit, access));
  }

  audit(request: AuditRequest, signal: AbortSignal): Promise<{ findings: Findings; partial: boolean }> {
    return this.readGraph(signal, async (graph) => {
      const { indexing, skipped } = this.status();
      const resolver = await graph.resolver(this.indexer.progress?.layout ?? 0, request.access);
      const findings = await new Audit(graph.reader, resolver, request).run(this.settings.staleDays, skipped, signal);
      return { findings, partial: indexing };
    });
  }

  filesNamed(name: string, access: Access, signal: AbortSignal): Promise<string[]> {
    return this.readGraph(signal, (graph) => graph.filesNamed(name, access));
  }

  async close(): Promise<void> {
    this.stopListening();
    await Promise.all([this.scanner.close(), this.indexer.close()]);
    this.stems?.close();
    this.stems = undefined;
  }

  private scan({ text, mode, filter, access, limit, signal }: SearchRequest): Promise<SearchResult> {
    const literal = mode === "literal";
    const pattern = scanPattern(text, literal);
    const order = { file: this.file, pattern, literal, filter, layers: access.layers, limit: limit + 1 };
    return this.read(signal, async (_reader, partial) => {
      const answer = await this.scanner.scan(order, signal);
      if ("hits" in answer) {
        return { hits: answer.hits.slice(0, limit), mode, more: answer.hits.length > limit, cut: false, partial };
      }
      if (answer.damaged) throw new Damage(answer.failure);
      throw new HiveError("IO_ERROR", `The scan failed: ${answer.failure}. Try again, or simplify the pattern.`);
    });
  }

  private readGraph<T>(signal: AbortSignal, use: (graph: Graph) => T | Promise<T>): Promise<T> {
    return this.read(signal, (reader) => {
      if (this.graph?.reader !== reader) this.graph = new Graph(reader, this.settings.vaultScopes);
      return use(this.graph);
    });
  }

  /** Waits for the writer's changes, then reads. An index found damaged or deleted is rebuilt and read again. */
  private async read<T>(signal: AbortSignal, use: (reader: Reader, partial: boolean) => T | Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      await this.indexer.caughtUp(signal);
      // Another search may have begun a rebuild in the meantime.
      if (!this.indexer.progress) continue;
      let { reader } = this;
      try {
        reader ??= new Reader(this.file, () => this.indexer.progress?.edits ?? 0);
        this.reader = reader;
        if (!reader.isOnDisk()) throw new Damage("its file was deleted");
        return await use(reader, this.indexer.scanning);
      } catch (error) {
        // Work in slices finds its reader closed when a rebuild began between two of them.
        const replaced = reader !== this.reader && !signal.aborted;
        if (!(replaced || error instanceof Damage || isDamage(error) || isAbsent(error))) throw error;
        if (reader === this.reader) this.indexer.rebuild(errorMessage(error));
        if (attempt > 1) throw new HiveError("BUSY", "The search index is being rebuilt. Search again in a moment.");
      }
    }
  }
}

/** Damage that was not reported by this thread's SQLite. */
class Damage extends Error {}
