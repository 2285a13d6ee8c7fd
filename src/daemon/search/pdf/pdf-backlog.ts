/** The PDFs that wait to be indexed. It lives in the indexing thread, which turns to it only when no note waits. */
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isSettled, stampOf } from "../../storage/file-stamp.ts";
import { extractAttachment } from "../indexing/extract.ts";
import type { IndexWriter } from "../indexing/index-writer.ts";
import { type PdfAnswer, type PdfLimits, PdfReader } from "./pdf-reader.ts";

interface Read {
  path: string;
  stamp: string;
  modified: number;
  answer: PdfAnswer;
}

/** A PDF's row has no stamp until all of it is stored, so one that a stop interrupts is read again. */
export class PdfBacklog {
  private readonly retries = new Set<string>();
  private readonly waiting = new Set<string>();
  private readonly reader = new PdfReader();
  private readonly closing = new AbortController();
  /** The one that is being read or stored. */
  private current: Omit<Read, "answer"> | undefined;
  private read: Read | undefined;

  /** `onRead` is called when `store` has work. */
  constructor(
    private readonly writer: IndexWriter,
    private readonly root: string,
    private readonly limits: PdfLimits,
    private readonly onRead: () => void,
  ) {}

  get size(): number {
    return this.waiting.size + (this.current === undefined ? 0 : 1);
  }

  /** A scan that meets the one under way, unchanged, does not make it start again. */
  add(path: string, stamp: string): void {
    if (this.current?.path !== path || this.current.stamp !== stamp) this.waiting.add(path);
  }

  /** Queues those that failed for a passing reason. */
  retry(): void {
    for (const path of [...this.retries]) if (this.writer.find(path)) this.waiting.add(path);
    this.retries.clear();
  }

  /** Hands the next PDF to the reading thread, unless one is under way. */
  readNext(): void {
    const [path] = this.waiting;
    if (path === undefined || this.current !== undefined) return;
    this.waiting.delete(path);
    const { root, limits } = this;
    const current = { path, ...this.seen(path) };
    this.current = current;
    this.reader.read({ root, path, limits }, this.closing.signal).then(
      (answer) => {
        this.read = { ...current, answer };
        this.onRead();
      },
      () => {},
    );
  }

  /** Writes what was read, a passage at each step. It gives up if the file changes or goes meanwhile. */
  *store(): Generator<void, void> {
    const { writer, read } = this;
    const id = read && writer.find(read.path)?.id;
    try {
      if (!read || id === undefined) return;
      const { path, stamp, modified, answer } = read;
      const isOutdated = () => this.waiting.has(path) || writer.find(path)?.id !== id;
      if (isOutdated()) return;
      const problem = "problem" in answer ? answer.problem : undefined;
      if ("problem" in answer && answer.passing) {
        this.retries.add(path);
        writer.putFile(path, "", problem);
        return;
      }
      // A PDF without text is still found by its name.
      const content = "problem" in answer ? extractAttachment(path, "") : answer;
      writer.setModified(id, modified);
      for (const _ of writer.putInSteps(id, content)) {
        yield;
        if (isOutdated()) return;
      }
      writer.putFile(path, stamp, problem);
    } finally {
      this.current = undefined;
      this.read = undefined;
    }
  }

  close(): void {
    this.closing.abort();
  }

  private seen(path: string): { stamp: string; modified: number } {
    try {
      const stats = lstatSync(join(this.root, path));
      return { stamp: isSettled(stats, Date.now()) ? stampOf(stats) : "", modified: stats.mtimeMs };
    } catch {
      return { stamp: "", modified: 0 };
    }
  }
}
