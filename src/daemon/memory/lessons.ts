/** The vault's lessons: which there are, which are best, and which have been read. */

import { basename } from "node:path";
import type { Logger } from "pino";
import { HiveError } from "../../common/errors.ts";
import type { Settings } from "../../common/settings/load.ts";
import { type Filter, facetsOf, filterSql } from "../search/filter.ts";
import type { SearchIndex } from "../search/search-index.ts";
import { foldName } from "../text/characters.ts";
import { noteProperties } from "../text/frontmatter/properties.ts";
import { readFrontmatter } from "../text/frontmatter/read.ts";
import { eachLine } from "../text/lines.ts";
import { type Lesson, parseLessons } from "../text/markdown/lessons.ts";
import { Access } from "../vault/access.ts";
import type { CommitScheduler } from "../vault/git/commit-scheduler.ts";
import type { Note } from "../vault/note.ts";
import { isLessonsFile, LESSONS_FILE, parentOf } from "../vault/paths.ts";
import type { Location, Vault } from "../vault/vault.ts";
import { childPath } from "../vault/walk.ts";
import {
  bearingOn,
  fadedConfidence,
  forBriefing,
  inOrder,
  type LessonOrder,
  lineCounter,
  type Searchable,
  type Standing,
  searchable,
  standingOf,
} from "./lesson-search.ts";
import { LessonUsage } from "./lesson-usage.ts";

/** Parsed files are kept up to this many bytes of source, the least recently used leaving first. */
const CACHED_BYTES = 16 * 1024 * 1024;

export interface BestLesson extends Pick<FoundLesson, "lesson" | "path" | "fit"> {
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
  order: LessonOrder;
  /** Whether `hybrid` weighs how many lines match. If not, every match fits fully. */
  weighText: boolean;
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
    log: Logger;
  };
  private readonly usage: LessonUsage;
  /** A stored name means the same folder to every caller. */
  private readonly unrestricted = new Access([]);
  private readonly parsed = new Map<string, { version: string; size: number; live: Searchable[] }>();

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

  /** The vault's lessons files that pass the filter. */
  async files(filter: Filter, access: Access, signal: AbortSignal): Promise<LessonFiles> {
    const { index, vault, settings } = this.parts;
    const files: LessonFiles = { notes: [], unreadable: [], partial: index.status().indexing };
    // Without folders, the values are the lines that a note's facets must hold.
    const wanted = filterSql({ ...filter, folders: [] }).values;
    for (const path of await index.filesNamed(LESSONS_FILE, access, signal)) {
      if (!isLessonsFile(path) || filter.folders?.some((folder) => folder && !path.startsWith(`${folder}/`))) continue;
      signal.throwIfAborted();
      try {
        const note = await vault.read(path);
        if (!note) continue;
        const facets = () =>
          facetsOf(noteProperties(note.text, readFrontmatter(note.text, settings.maxFrontmatterBytes)));
        if (wanted.every((line) => facets().includes(line))) files.notes.push(note);
      } catch (error) {
        if (!(error instanceof HiveError)) throw error;
        files.unreadable.push(path);
      }
    }
    return files;
  }

  /** A file that was deleted on purpose, or moved, must not come back empty beside its lessons. */
  async requireNeverDeleted(path: string): Promise<void> {
    const { commits, vault } = this.parts;
    // Another capture may create and commit the file while git is asked.
    if (!(await commits.queries.wasDeleted(path)) || (await vault.peek(path))) return;
    throw new HiveError(
      "NOT_FOUND",
      `Nothing was written: git shows that ${path} was deleted. Restore it with vault_history, or start a new one with vault_write.`,
    );
  }

  /**
   * Live lessons of the project in this vault folder, best first: used ones above unused, then the newest; with
   * `focus`, those that bear on it first. It reinforces nothing.
   */
  async best(folder: string, { focus, access }: { focus: string; access: Access }): Promise<BestLesson[]> {
    const note = await this.read(folder, access);
    if (!note) return [];
    const live = this.live(note);
    const fits = bearingOn(focus, live);
    const fitting = live.map(({ lesson }, at) => ({ lesson, fit: fits[at] ?? 0 }));
    return this.standings(note, fitting)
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

  /** The live lessons of these files that match, best first, as they stood before. Each match then counts as read. */
  find(notes: readonly Note[], { text, order, weighText }: LessonQuery): FoundLesson[] {
    const countLines = lineCounter(text);
    const found = notes.flatMap((note) => {
      const matches = this.live(note)
        .map((entry) => ({ lesson: entry.lesson, lines: countLines(entry) }))
        .filter(({ lines }) => lines > 0);
      if (matches.length === 0) return [];
      const most = matches.reduce((top, { lines }) => Math.max(top, lines), 1);
      const fitting = matches.map(({ lesson, lines }) => ({ lesson, fit: weighText ? lines / most : 1 }));
      // Ranked first: this read would make every match look fresh.
      const standings = this.standings(note, fitting);
      this.reinforce(note, (lesson) => countLines(lesson) > 0);
      return standings.map((standing) => ({ ...standing, path: note.path }));
    });
    return found.sort(inOrder(order));
  }

  /** Records lessons that were just written to the file at `path`. Never throws. */
  captured(path: string, lessons: readonly { heading: string; confidence: number }[]): void {
    this.usage.seed(parentOf(path), lessons);
  }

  /** vault_query showed this span of this note. Reinforces the lessons whose headings are in it. Never throws. */
  shown(note: Note, [from, to]: readonly [number, number]): void {
    if (!isLessonsFile(note.path)) return;
    this.reinforce(note, ({ lesson }) => lesson.start >= from && lesson.start < to);
  }

  /** A search showed these lines of the note at `path`. Reinforces the lessons that they belong to. Never throws. */
  async excerpted(path: string, lines: readonly number[]): Promise<void> {
    if (!isLessonsFile(path)) return;
    try {
      const note = await this.parts.vault.read(path);
      if (!note) return;
      const offsets: number[] = [];
      for (const { line, start } of eachLine(note.text)) if (lines.includes(line)) offsets.push(start);
      this.reinforce(note, ({ lesson }) => offsets.some((offset) => offset >= lesson.start && offset < lesson.end));
    } catch (error) {
      this.parts.log.warn({ err: error, path }, "lessons that a search showed cannot be reinforced");
    }
  }

  close(): void {
    this.usage.close();
  }

  private reinforce(note: Note, wasRead: (entry: Searchable) => boolean): void {
    const read = this.live(note).filter(wasRead);
    this.usage.reinforce(
      parentOf(note.path),
      read.map(({ lesson }) => lesson.heading),
    );
  }

  private standings(note: Note, lessons: readonly { lesson: Lesson; fit: number }[]): Standing[] {
    const usage = this.usage.of(parentOf(note.path));
    const { lessonHalfLifeDays } = this.parts.settings;
    return lessons.map(({ lesson, fit }) => standingOf(lesson, usage.get(lesson.heading), fit, lessonHalfLifeDays));
  }

  private live({ path, version, text, bytes }: Note): Searchable[] {
    const cached = this.parsed.get(path);
    this.parsed.delete(path);
    if (cached?.version === version) {
      this.parsed.set(path, cached);
      return cached.live;
    }
    const live = parseLessons(text)
      .filter(({ superseded }) => !superseded)
      .map(searchable);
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
