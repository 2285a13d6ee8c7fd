import { existsSync, lstatSync, realpathSync, type Stats } from "node:fs";
import { join, sep } from "node:path";
import { isAbsent } from "../../../common/errors.ts";
import { stampOf } from "../../storage/file-stamp.ts";
import { isWithin } from "../../text/paths.ts";
import { isGenerated, isUnscanned, walk } from "../../vault/walk.ts";
import type { PdfBacklog } from "../pdf/pdf-backlog.ts";
import { isPdf } from "../pdf/pdf-reader.ts";
import type { IndexOptions } from "../schema.ts";
import { fileTypeOf } from "./file-types.ts";
import type { IndexWriter, SkippedNote } from "./index-writer.ts";
import { readAhead } from "./read-ahead.ts";
import { behindPlaceholder, EVICTED, placeholderOf, unreadable } from "./read-file.ts";
import { type Reading, readNote } from "./read-note.ts";

/** Work that pauses after each file, so that more urgent work can cut in. */
export type Steps = Generator<void, void>;

/** Brings the index in line with the disk. A row is deleted only when its file is confirmed gone. */
export class Reconciler {
  /** Paths that could not be read, and may be readable later. */
  readonly retries = new Set<string>();
  private readonly closedFolders = new Map<string, string>();
  /** For each folder scan under way, the rows that it has not met yet. */
  private readonly unmet = new Set<Set<number>>();
  private readonly writer: IndexWriter;
  private readonly options: IndexOptions;
  private readonly pdfs: PdfBacklog | undefined;

  constructor(writer: IndexWriter, options: IndexOptions, pdfs?: PdfBacklog) {
    this.pdfs = pdfs;
    this.writer = writer;
    this.options = options;
  }

  skipped(): SkippedNote[] {
    return [...Array.from(this.closedFolders, ([path, reason]) => ({ path, reason })), ...this.writer.skipped()];
  }

  /** Looks at a file, a folder or the whole vault. A file that is named is read, whatever its stat says. */
  *look(announced: string): Steps {
    const path = behindPlaceholder(announced);
    this.retries.delete(path);
    if (path === "") return yield* this.scan(path);
    if (isUnscanned(path) || !existsSync(this.options.root)) return;
    const kind = this.kindOf(path);
    if (kind === "file") this.refresh(path);
    else if (kind !== "unknown") this.forget(path);
    if (kind === "folder") return yield* this.scan(path);
    if (kind !== "unknown") yield* this.scan(path, []);
  }

  private kindOf(path: string): "file" | "folder" | "gone" | "unknown" {
    const { root } = this.options;
    try {
      // A link on the way, or another spelling where case is ignored, would give one file a second row.
      const real = realpathSync.native(join(root, path));
      if (real.normalize() !== join(realpathSync.native(root), path).normalize()) return "gone";
      if (!lstatSync(real).isDirectory()) return isGenerated(root, path) ? "gone" : "file";
      return isUnscanned(`${path}/`) || isGenerated(root, `${path}/`) ? "gone" : "folder";
    } catch (error) {
      if (isAbsent(error)) return existsSync(join(root, placeholderOf(path))) ? "file" : "gone";
      this.retries.add(path);
      return this.writer.find(path) ? "file" : "unknown";
    }
  }

  /** Refreshes the files that a folder holds, and drops the rows of all others below it. */
  private *scan(folder: string, files?: Iterable<string>): Steps {
    for (const path of this.closedFolders.keys()) {
      if (isWithin(path, folder)) this.closedFolders.delete(path);
    }
    const unmet = new Set(this.writer.below(folder));
    this.unmet.add(unmet);
    const changed: string[] = [];
    for (const path of files ?? this.filesIn(folder, unmet)) {
      if (this.examine(path, false)) changed.push(path);
      yield;
    }
    for (const next of readAhead(this.options, changed)) {
      if (typeof next === "string") this.refresh(next);
      else this.refresh(next.path, next);
      yield;
    }
    for (const id of unmet) {
      this.writer.dropFile(id);
      yield;
    }
    this.unmet.delete(unmet);
  }

  private *filesIn(folder: string, unmet: Set<number>): Generator<string> {
    const { root } = this.options;
    // The walk passes over pipes and devices in silence, but asks about every name.
    const passedOver = new Set<string>();
    const skip = (path: string) => {
      if (isUnscanned(path)) return true;
      if (fileTypeOf(this.options, path)) passedOver.add(path);
      return false;
    };
    for (const found of walk(root, folder, skip)) {
      passedOver.delete(found.path);
      if (found.kind === "file") yield behindPlaceholder(found.path);
      if (found.kind !== "unreadable") continue;
      for (const id of this.writer.below(found.path)) unmet.delete(id);
      if (isAbsent(found.error)) continue;
      this.closedFolders.set(found.path, unreadable(found.error));
      this.retries.add(found.path);
    }
    yield* passedOver;
    // Files that seem missing because their drive went away during the scan are not deleted.
    if (!existsSync(root)) unmet.clear();
  }

  /** Settles what a file's stat alone can tell. Returns the stat if it is a note that has to be read. */
  private examine(path: string, whateverItsStamp: boolean): Stats | undefined {
    const { root } = this.options;
    const known = this.writer.find(path);
    if (known) this.meet(known.id);
    let stats: Stats;
    try {
      stats = lstatSync(root + sep + path);
    } catch (error) {
      if (!isAbsent(error)) this.postpone(path, unreadable(error));
      else if (existsSync(join(root, placeholderOf(path)))) this.postpone(path, EVICTED);
      else if (existsSync(root)) this.forget(path);
      return undefined;
    }
    if (!whateverItsStamp && known?.stamp === stampOf(stats)) return undefined;
    if (fileTypeOf(this.options, path)) return stats;
    if (!this.pdfs || !isPdf(path)) this.record(path, stampOf(stats));
    else if (known?.stamp !== stampOf(stats)) {
      this.record(path, "");
      this.pdfs.add(path, stampOf(stats));
    }
    return undefined;
  }

  /** A reading made earlier counts only if the file has not changed since. */
  private refresh(path: string, earlier?: Reading): void {
    const stats = this.examine(path, true);
    if (!stats) return;
    const known = this.writer.find(path);
    const indexed = known && this.writer.bytes(known.id);
    const { stamp, modified, content } =
      earlier?.stamp === stampOf(stats) ? earlier : readNote(this.options, path, stats, indexed);
    if (content !== "unchanged" && "problem" in content) {
      if (content.passing) this.postpone(path, content.problem);
      else this.writer.dropNote(this.record(path, stamp, content.problem));
      return;
    }
    const id = this.record(path, stamp);
    this.writer.setModified(id, modified);
    // An attachment's text is not all of it: a canvas's links can change alone.
    if (content !== "unchanged" && (content.lines === null || !indexed?.equals(content.bytes)))
      this.writer.putNote(id, content);
  }

  private record(path: string, stamp: string, problem?: string): number {
    const id = this.writer.putFile(path, stamp, problem);
    // A new row can take the id of one that was dropped while a scan was under way.
    this.meet(id);
    return id;
  }

  private meet(id: number): void {
    for (const unmet of this.unmet) unmet.delete(id);
  }

  private postpone(path: string, problem: string): void {
    this.record(path, "", fileTypeOf(this.options, path) ? problem : undefined);
    this.retries.add(path);
  }

  private forget(path: string): void {
    const known = this.writer.find(path);
    if (known) this.writer.dropFile(known.id);
  }
}
