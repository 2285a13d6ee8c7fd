/** The vault's lessons: which there are, which are best, and which have been read. */

import { basename } from "node:path";
import type { Logger } from "pino";
import { HiveError } from "../../common/errors.ts";
import { LESSON_KINDS } from "../../common/protocol/lesson.ts";
import type { Settings } from "../../common/settings/load.ts";
import type { Filter } from "../search/filter.ts";
import { RELEVANCE, type RetrieveFilter } from "../search/retrieval.ts";
import type { SearchIndex } from "../search/search-index.ts";
import { foldName } from "../text/characters.ts";
import { eachLine } from "../text/lines.ts";
import { type Lesson, parseLessons } from "../text/markdown/lessons.ts";
import { Access } from "../vault/access.ts";
import type { CommitScheduler } from "../vault/git/commit-scheduler.ts";
import type { Note } from "../vault/note.ts";
import { isLessonsFile, LESSONS_FILE, parentOf } from "../vault/paths.ts";
import type { Location, Vault } from "../vault/vault.ts";
import type { ChangeLog } from "../vault/versions/change-log.ts";
import { childPath } from "../vault/walk.ts";
import { fadedConfidence, forBriefing, inOrder, type LessonOrder, type Standing, standingOf } from "./lesson-search.ts";
import { LessonUsage } from "./lesson-usage.ts";

/** Parsed files are kept up to this many bytes of source, the least recently used leaving first. */
const CACHED_BYTES = 16 * 1024 * 1024;

/** How many lessons a query can bring up, unless more are asked for. */
const MOST_FOUND = { byRelevance: 15, byUse: 200 };
/** Where use decides the order, a lesson that is much less relevant than the best must not lead. */
const SHARE_OF_BEST = 0.5;

export interface BestLesson extends FoundLesson {
  /** `[date] Title`. */
  heading: string;
  /** What stands below the heading. */
  text: string;
  reinforcements: number;
  /** Faded by disuse. */
  confidence: number;
}

export interface FoundLesson extends Standing {
  path: string;
}

export interface LessonQuery {
  text: string;
  /** Without one, relevance decides. */
  order?: LessonOrder | undefined;
  /** How many will be shown. More may be returned. */
  limit: number;
}

export interface LessonFiles {
  notes: Note[];
  /** The paths of files that could not be read. */
  unreadable: string[];
  /** The vault was still being scanned, so files may be missing. */
  partial: boolean;
}

export class Lessons {
  private readonly parts: {
    settings: Settings;
    vault: Vault;
    index: SearchIndex;
    commits: CommitScheduler;
    changeLog: ChangeLog;
    log: Logger;
  };
  readonly usage: LessonUsage;
  /** A stored name means the same folder to every caller. */
  private readonly unrestricted = new Access([]);
  private readonly parsed = new Map<string, { version: string; size: number; live: Lesson[] }>();

  constructor(parts: Lessons["parts"]) {
    this.parts = parts;
    this.usage = new LessonUsage(parts.settings.lessonDbPath, (name, at) => this.standsFor(name, at), parts.log);
  }

  /** Where the project in this vault folder keeps its lessons, whether or not it has any. */
  locate(folder: string, access: Access): Location {
    return this.parts.vault.locate({ project: "", path: `./${childPath(folder, LESSONS_FILE)}` }, access);
  }

  /** Undefined where the project has no lessons file that the caller can see. */
  async read(folder: string, access: Access): Promise<Note | undefined> {
    const { kind, path } = this.locate(folder, access);
    return kind === "file" ? this.parts.vault.read(path) : undefined;
  }

  /** The vault's lessons files. */
  async files(access: Access, signal: AbortSignal): Promise<LessonFiles> {
    const { index, vault } = this.parts;
    const files: LessonFiles = { notes: [], unreadable: [], partial: index.status().indexing };
    for (const path of (await index.filesNamed(LESSONS_FILE, access, signal)).filter(isLessonsFile)) {
      signal.throwIfAborted();
      try {
        const note = await vault.read(path);
        if (note) files.notes.push(note);
      } catch (error) {
        if (!(error instanceof HiveError)) throw error;
        files.unreadable.push(path);
      }
    }
    return files;
  }

  /** The filter for the lessons of these projects, or of all. A project inside one of them is not among them. */
  filesOf(folders: readonly string[] | undefined): Filter {
    if (!folders) return {};
    const paths = folders.map((folder) => this.locate(folder, this.unrestricted).path);
    return { anyFolder: paths.map(parentOf), paths };
  }

  /** The live lessons of these projects, or of all, as a briefing orders them. It reinforces nothing. */
  async list(folders: readonly string[] | undefined, access: Access, signal: AbortSignal): Promise<FoundLesson[]> {
    const everywhere = async () => (await this.files(access, signal)).notes.map(({ path }) => parentOf(path));
    const all: FoundLesson[] = [];
    for (const folder of folders ?? (await everywhere())) {
      all.push(...(await this.best(folder, { focus: "", access })));
    }
    return all.sort(forBriefing);
  }

  /** A file that was deleted on purpose, or moved, must not come back empty beside its lessons. */
  async requireNeverDeleted(path: string): Promise<void> {
    const { commits, vault, changeLog } = this.parts;
    // Undoing a project's first lesson removes the file that it created, and leaves no lessons elsewhere.
    const last = changeLog.read((log) => log.latest(path));
    if (last?.undoes && last.after === null && last.movedTo === null) return;
    // Another capture may create and commit the file while git is asked.
    if (!(await commits.queries.wasDeleted(path)) || (await vault.peek(path))) return;
    throw new HiveError(
      "NOT_FOUND",
      `Nothing was written: git shows that ${path} was deleted. Restore it with vault_history or \`hive undo\`, or create it empty to start anew.`,
    );
  }

  /**
   * Live lessons of the project in this vault folder, best first: used ones above unused, then the newest; with
   * `focus`, those that bear on it first. It reinforces nothing.
   */
  async best(
    folder: string,
    { focus, access, signal = new AbortController().signal }: { focus: string; access: Access; signal?: AbortSignal },
  ): Promise<BestLesson[]> {
    const note = await this.read(folder, access);
    if (!note) return [];
    const filter = { ...this.filesOf([folder]), access };
    const { hits } = focus ? await this.retrieve(focus, filter, MOST_FOUND.byRelevance, signal) : { hits: [] };
    // Relevance can be compared between projects, and the order within one is kept.
    const fitOf = (score: number) => ((hits[0]?.relevance ?? 0) * score) / (hits[0]?.score || 1);
    const fits = new Map(hits.map(({ headings, score }) => [headings.at(-1), fitOf(score)]));
    const fitting = this.live(note).map((lesson) => ({ lesson, fit: fits.get(lesson.heading.normalize()) ?? 0 }));
    return this.standings(note.path, fitting)
      .sort(forBriefing)
      .map((standing) => ({
        ...standing,
        path: note.path,
        heading: standing.lesson.heading,
        text: standing.lesson.body,
        reinforcements: standing.reinforcements,
        confidence: fadedConfidence(standing),
      }));
  }

  /** The live lessons that bear on a text, best first. It reinforces nothing: `told` does. */
  async find({ text, order, limit }: LessonQuery, filter: RetrieveFilter, signal: AbortSignal) {
    const most = Math.max(MOST_FOUND[order ? "byUse" : "byRelevance"], Number.isFinite(limit) ? limit : 0);
    const { hits, partial } = await this.retrieve(text, filter, most, signal);
    const least = order ? SHARE_OF_BEST * Math.max(...hits.map(({ relevance }) => relevance)) : 0;
    const top = Math.max(...hits.map(({ score }) => score)) || 1;
    const byFile = new Map<string, { lesson: Lesson; fit: number }[]>();
    let ceiling = 1;
    for (const { path, text, firstLine: line, score } of hits.filter(({ relevance }) => relevance >= least)) {
      // An exact identifier can put a hit above one with a higher score, and its fit must keep it there.
      ceiling = Math.min(ceiling, byFile.size === 0 ? 1 : score / top);
      const fitting = parseLessons(text).map((lesson) => ({ lesson: { ...lesson, line, start: line }, fit: ceiling }));
      byFile.set(path, [...(byFile.get(path) ?? []), ...fitting.slice(0, 1)]);
    }
    const found = [...byFile].flatMap(([path, lessons]) =>
      this.standings(path, lessons).map((one) => ({ ...one, path })),
    );
    return { found: found.sort(inOrder(order)), partial };
  }

  /** A reply showed these lessons, which counts as a read of each. Never throws. */
  told(found: readonly FoundLesson[]): void {
    for (const path of new Set(found.map((one) => one.path))) {
      const headings = found.filter((one) => one.path === path).map(({ lesson }) => lesson.heading);
      this.usage.reinforce(parentOf(path), headings);
    }
  }

  /** Records lessons that were just written to the file at `path`. Never throws. */
  captured(path: string, lessons: readonly { heading: string; confidence: number }[]): void {
    this.usage.seed(parentOf(path), lessons);
  }

  /** vault_query showed this span of this note. Reinforces the lessons whose headings are in it. Never throws. */
  shown(note: Note, [from, to]: readonly [number, number]): void {
    if (!isLessonsFile(note.path)) return;
    this.reinforce(note, (lesson) => lesson.start >= from && lesson.start < to);
  }

  /** A search showed these lines of the note at `path`. Reinforces the lessons that they belong to. Never throws. */
  async excerpted(path: string, lines: readonly number[]): Promise<void> {
    if (!isLessonsFile(path)) return;
    try {
      const note = await this.parts.vault.read(path);
      if (!note) return;
      const offsets: number[] = [];
      for (const { line, start } of eachLine(note.text)) if (lines.includes(line)) offsets.push(start);
      this.reinforce(note, (lesson) => offsets.some((offset) => offset >= lesson.start && offset < lesson.end));
    } catch (error) {
      this.parts.log.warn({ err: error, path }, "lessons that a search showed cannot be reinforced");
    }
  }

  /** The counts of reads name each lesson by its heading. This erases those that the note at `path` no longer has. */
  async forgetRemoved(path: string): Promise<void> {
    if (!isLessonsFile(path)) return;
    const headings = parseLessons((await this.parts.vault.read(path))?.text ?? "").map(({ heading }) => heading);
    this.usage.keepOnly(parentOf(path), headings);
  }

  close(): void {
    this.usage.close();
  }

  private retrieve(text: string, filter: RetrieveFilter, limit: number, signal: AbortSignal) {
    const options = { limit, signal, minRelevance: RELEVANCE.recall };
    return this.parts.index.retrieve(text, { kinds: LESSON_KINDS, ...filter, live: true }, options);
  }

  private reinforce(note: Note, wasRead: (lesson: Lesson) => boolean): void {
    const read = this.live(note).filter(wasRead);
    this.usage.reinforce(
      parentOf(note.path),
      read.map(({ heading }) => heading),
    );
  }

  private standings(path: string, lessons: readonly { lesson: Lesson; fit: number }[]): Standing[] {
    const usage = this.usage.of(parentOf(path));
    const { lessonHalfLifeDays } = this.parts.settings;
    return lessons.map(({ lesson, fit }) => standingOf(lesson, usage.get(lesson.heading), fit, lessonHalfLifeDays));
  }

  private live({ path, version, text, bytes }: Note): Lesson[] {
    const cached = this.parsed.get(path);
    this.parsed.delete(path);
    if (cached?.version === version) {
      this.parsed.set(path, cached);
      return cached.live;
    }
    const live = parseLessons(text).filter(({ superseded }) => !superseded);
    let held = [...this.parsed.values()].reduce((sum, { size }) => sum + size, bytes.length);
    for (const [oldest, { size }] of this.parsed) {
      if (held <= CACHED_BYTES) break;
      this.parsed.delete(oldest);
      held -= size;
    }
    this.parsed.set(path, { version, size: bytes.length, live });
    return live;
  }

  /** The Python Hive stored a project as it was typed: `api`, `projects:api` or `projects/api`. */
  private standsFor(name: string, folder: string): boolean {
    // Looking a name up can walk the vault, so only one that could fit is looked up.
    const last = name.split(/[:/\\]/).findLast(Boolean) ?? "";
    const scopeFolder = this.parts.settings.vaultScopes.get(last.replace(/^_/, "")) ?? last;
    if (![last, basename(scopeFolder)].some((end) => foldName(end) === foldName(basename(folder)))) return false;
    try {
      return this.parts.vault.projects(this.unrestricted).find(name) === folder;
    } catch (error) {
      if (error instanceof HiveError) return false;
      throw error;
    }
  }
}
