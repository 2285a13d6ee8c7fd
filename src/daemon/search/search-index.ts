import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { HiveError } from "../../common/errors.ts";
import type { Settings } from "../../common/settings/load.ts";
import { stampOf } from "../storage/file-stamp.ts";
import { type Part, splitParts } from "../text/attachment-text.ts";
import { Access } from "../vault/access.ts";
import type { Changes } from "../vault/changes.ts";
import type { SkippedNote } from "./indexing/index-writer.ts";
import { threadLimits } from "./indexing/indexer.ts";
import { type RecentNote, type RecentRequest, recentNotes } from "./keyword/recent.ts";
import { Audit, type AuditRequest, type Findings } from "./links/audit.ts";
import { type Backlink, type Census, Graph, type OutgoingLink } from "./links/graph.ts";
import type { LinkResolver } from "./links/resolver.ts";
import { Damage, type LiveIndex } from "./live-index.ts";
import { PdfReader, pdfLimits } from "./pdf/pdf-reader.ts";
import { byNote, type Hit } from "./ranking/notes.ts";
import type { RankedPassage } from "./ranking/rank.ts";
import type { Reader, Scope } from "./reader.ts";
import type { PassageHit, Retrieved, RetrieveFilter, RetrieveOptions } from "./retrieval.ts";
import { Scanner, scanPattern } from "./scan/scanner.ts";
import { type Comparable, likeness, relatedNotes, type SimilarLessons, similarLessons } from "./similar.ts";
import type { SourceRequest } from "./source.ts";
import { type SourceParts, Sources } from "./sources.ts";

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
  /** The words and phrases that a minus sign excluded. */
  excluded?: string[];
  /** The vault was still being scanned. */
  partial: boolean;
}

const MAX_FALLBACK_LENGTH = 200;
const MODEL_WAIT_S = 3;
/** A relevance threshold is applied to at least this many passages, since their order is not quite that of their relevance. */
const LEAST_LOOKED_AT = 5;

function passageHit({ passage, note, mark, score, relevance }: RankedPassage): PassageHit {
  const { kind, headings, place, firstLine, lastLine, text, date } = passage;
  const path = kind === "conversation" ? note.path.replace(/\.md$/, "") : note.path;
  const retired = passage.retired === 1;
  return { path, kind, headings, place, firstLine, lastLine, text, date, retired, mark, score, relevance };
}

/** Each list keeps its own order, and relevance decides between them. */
function interleaved(a: PassageHit[], b: PassageHit[]): PassageHit[] {
  const all: PassageHit[] = [];
  while (a[0] && b[0]) all.push(...(a[0].relevance >= b[0].relevance ? a : b).splice(0, 1));
  return [...all, ...a, ...b];
}

/** The search index of the vault and of the conversations: a cache of their files that follows every announced change. */
export class SearchIndex {
  readonly sources: Sources;
  private readonly settings: Settings;
  private readonly access: Access;
  private readonly index: LiveIndex;
  private readonly scanner: Scanner;
  private readonly waitMs: number;
  private readonly stopListening: () => void;
  private readonly pdfReader = new PdfReader();
  private graph: Graph | undefined;

  constructor(parts: SourceParts & { changes: Changes }) {
    const { settings, changes } = parts;
    this.settings = settings;
    this.access = new Access([settings]);
    this.waitMs = 1000 * Math.min(MODEL_WAIT_S, settings.httpTimeoutS, settings.toolTimeoutS / 4);
    this.scanner = new Scanner(settings.scanTimeoutS, threadLimits(settings.maxNoteBytes));
    this.sources = new Sources(parts);
    this.index = this.sources.vault.index;
    this.stopListening = changes.listen((change) => this.index.announce(change));
  }

  /** `skipped` leaves out what the daemon hides. While the index is down, it holds the reason under the path "". */
  status(): { indexing: boolean; notes: number; pdfsWaiting: number; skipped: SkippedNote[] } {
    const { scanning, progress, failure } = this.index;
    const skipped = failure ? [{ path: "", reason: failure.message }] : (progress?.skipped ?? []);
    return {
      indexing: scanning,
      notes: progress?.notes ?? 0,
      pdfsWaiting: progress?.pdfsWaiting ?? 0,
      skipped: skipped.filter(({ path }) => this.access.canSee(path)),
    };
  }

  /** The passages that bear on a text in prose, by its words and its meaning. It counts no read. */
  async retrieve(text: string, filter: RetrieveFilter, options: RetrieveOptions): Promise<Retrieved> {
    const { access, conversations: ids } = filter;
    const { signal, limit, minRelevance = 0, waitMs = this.waitMs } = options;
    const mayLeave = !options.private || this.settings.conversationsToEndpoints;
    const looked = { limit: Math.max(limit, LEAST_LOOKED_AT), group: "passage" as const };
    const request = { text, prose: true, access, mayLeave, waitMs, signal, ...looked };
    const kinds = filter.kinds?.filter((kind) => kind !== "conversation");
    const paths = ids === "all" ? undefined : ids?.map((id) => `${id}.md`);
    // A conversation may quote any note, so a caller from whom some are hidden gets none.
    const conversations = ids && ids.length > 0 && !access.hidesAny ? this.sources.conversations() : undefined;
    const answers = await Promise.all([
      kinds?.length === 0 ? undefined : this.sources.vault.rank({ ...request, filter: { ...filter, kinds } }),
      conversations?.rank({ ...request, filter: { paths } }),
    ]);
    const [ofVault = [], ofConversations = []] = answers.map((answer) =>
      answer?.ranked.filter(({ relevance }) => relevance >= minRelevance).map(passageHit),
    );
    return {
      hits: interleaved(ofVault, ofConversations).slice(0, limit),
      partial: answers.some((answer) => answer?.partial),
      meaning: (answers[0] ?? answers[1])?.meaning ?? { state: "skipped" },
    };
  }

  /** Loads the model, so that the next query need not wait for it. Never rejects. */
  warm(): Promise<void> {
    return this.sources.warm();
  }

  /** How alike each of `others` is to `one`, from 0 to 1. From `REPEATS` on, they say the same. */
  likeness(one: Comparable, others: readonly Comparable[]): Promise<number[]> {
    return likeness(this.sources.vault, one, others);
  }

  /** The folder "" is the whole vault. */
  similarLessons(folder: string, access: Access, signal: AbortSignal): Promise<SimilarLessons[]> {
    return similarLessons(this.sources.vault, folder, access, signal);
  }

  /** The paths of the notes that are nearest to this one, the nearest first. */
  related(path: string, access: Access, signal: AbortSignal): Promise<string[]> {
    return relatedNotes(this.sources.vault, path, { access, signal, waitMs: this.waitMs });
  }

  /** A conversation's file was written or removed. */
  conversationChanged(id: string): void {
    this.sources.conversations()?.index.announce({ path: `${id}.md`, origin: "writer" });
  }

  /** Resolves once neither the index nor the vectors hold anything of these conversations, whose files are gone. */
  async conversationsForgotten(ids: readonly string[]): Promise<void> {
    for (const id of ids) this.conversationChanged(id);
    const source = this.sources.conversations();
    await source?.index.read(new AbortController().signal, () => {});
    await source?.meaning?.embedder.sweep();
  }

  /** Finds notes. A ranked search groups the passages that `retrieve` would give, and knows the query syntax. */
  async search(request: SearchRequest): Promise<SearchResult> {
    if (request.mode !== "ranked") return this.scan(request);
    const asked: SourceRequest = { ...request, prose: false, group: "file", mayLeave: true, waitMs: this.waitMs };
    const { ranked: passages, query, partial } = await this.sources.vault.rank(asked);
    const excluded = query.terms.length > 0 ? query.excluded.map(({ words }) => words.join(" ")) : [];
    const unread = new Map(this.index.progress?.skipped.map(({ path, reason }) => [path, `not read: ${reason}`]));
    const hits = byNote(passages, request.limit).map((hit) => ({ ...hit, mark: unread.get(hit.path) ?? hit.mark }));
    const ranked: SearchResult = { hits, mode: "ranked", more: false, cut: query.cut, excluded, partial };
    const hasWords = passages.some(({ byWords }) => byWords);
    if (hasWords || excluded.length > 0 || request.text.length > MAX_FALLBACK_LENGTH) return ranked;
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
    const isGone = (path: string) => !existsSync(join(this.index.root, path));
    return this.index.read(signal, (reader, partial) => ({ ...recentNotes(reader, request, isGone), partial }));
  }

  /** Of all notes, whoever may see them. */
  aliases(signal: AbortSignal): Promise<Map<string, string[]>> {
    return this.index.read(signal, (reader) => reader.aliases());
  }

  /** From the index if that holds the file as it is now, and else from the file. */
  async pdfPages(path: string, signal: AbortSignal): Promise<Part[] | { problem: string }> {
    const { root } = this.index;
    const stamp = stampOf(lstatSync(join(root, path)));
    const held = "SELECT problem, text FROM files JOIN texts ON file = id WHERE path = ? AND stamp = ?";
    const find = (reader: Reader) => reader.sql<{ problem: string | null; text: string }>(held).get(path, stamp);
    const row = this.index.failure ? undefined : await this.index.read(signal, find);
    if (row) return row.problem === null ? splitParts(row.text) : { problem: row.problem };
    const answer = await this.pdfReader.read({ root, path, limits: pdfLimits(this.settings) }, signal);
    return "problem" in answer ? answer : splitParts(Buffer.from(answer.bytes).toString());
  }

  /** Resolves links among the files that `access` shows now. Later changes do not reach it. */
  resolver(access: Access, signal: AbortSignal): Promise<LinkResolver> {
    return this.readGraph(signal, (graph) => graph.resolver(this.index.progress?.layout ?? 0, access));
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
      const resolver = await graph.resolver(this.index.progress?.layout ?? 0, request.access);
      const findings = await new Audit(graph.reader, resolver, request).run(this.settings.staleDays, skipped, signal);
      return { findings, partial: indexing };
    });
  }

  filesNamed(name: string, access: Access, signal: AbortSignal): Promise<string[]> {
    return this.readGraph(signal, (graph) => graph.filesNamed(name, access));
  }

  async close(): Promise<void> {
    this.stopListening();
    await Promise.all([this.scanner.close(), this.sources.close()]);
  }

  private scan({ text, mode, filter, access, limit, signal }: SearchRequest): Promise<SearchResult> {
    const literal = mode === "literal";
    const pattern = scanPattern(text, literal);
    const order = { file: this.index.file, pattern, literal, filter, layers: access.layers, limit: limit + 1 };
    return this.index.read(signal, async (_reader, partial) => {
      const answer = await this.scanner.scan(order, signal);
      if ("hits" in answer) {
        return { hits: answer.hits.slice(0, limit), mode, more: answer.hits.length > limit, cut: false, partial };
      }
      if (answer.damaged) throw new Damage(answer.failure);
      throw new HiveError("IO_ERROR", `The scan failed: ${answer.failure}. Try again, or simplify the pattern.`);
    });
  }

  private readGraph<T>(signal: AbortSignal, use: (graph: Graph) => T | Promise<T>): Promise<T> {
    return this.index.read(signal, (reader) => {
      if (this.graph?.reader !== reader) this.graph = new Graph(reader, this.settings.vaultScopes);
      return use(this.graph);
    });
  }
}
