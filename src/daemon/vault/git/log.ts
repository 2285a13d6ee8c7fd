/** Reads the commits and files that git has recorded. Every path in and out is literal and relative to the vault. */
import type { Repository } from "./repository.ts";
import { runGit, runGitForBytes } from "./run.ts";

const CONFIG = ["log.showSignature=false", "log.follow=false", "log.showRoot=true", "i18n.logOutputEncoding=UTF-8"];
const FORMAT = ["--format=%H%x00%cI%x00%an%x00%s%x00%B", "--raw", "--no-abbrev", "--relative", "--no-color", "-z"];
const RAW = /^\n?:\d+ \d+ (\w+) (\w+) ([A-Z])\d*$/;

export interface Touch {
  /** Git's letter: A, M, D, T, or R for a rename. */
  status: string;
  path: string;
  renamedFrom?: string;
  /** Git's id of the file's text after the commit, or of the text that the commit deleted. */
  blob: string;
}

export interface LogEntry {
  hash: string;
  /** ISO 8601, in the committer's time zone. */
  time: string;
  author: string;
  subject: string;
  message: string;
  /** Empty for a merge. */
  touches: Touch[];
}

function parseLog(output: string): LogEntry[] {
  const fields = output.split("\0").reverse();
  const next = () => fields.pop() ?? "";
  const commits: LogEntry[] = [];
  while (fields.length > 0) {
    const field = next();
    const [, old = "", current = "", status] = RAW.exec(field) ?? [];
    const blob = status === "D" ? old : current;
    if (status === "R") commits.at(-1)?.touches.push({ status, blob, renamedFrom: next(), path: next() });
    else if (status) commits.at(-1)?.touches.push({ status, blob, path: next() });
    else if (field.trim()) {
      commits.push({ hash: field.trim(), time: next(), author: next(), subject: next(), message: next(), touches: [] });
    }
  }
  return commits;
}

/** One piece of reading, under one deadline. */
export class GitLog {
  constructor(
    private readonly repository: Repository,
    private readonly signal: AbortSignal,
  ) {}

  /** The commits that touch a file or folder, newest first. With `whole`, each lists all that it touches. */
  touching(path: string, { from = "HEAD", count = -1, skip = 0, whole = false } = {}): Promise<LogEntry[]> {
    const options = ["--no-renames", `--max-count=${count}`, `--skip=${skip}`, ...(whole ? ["--full-diff"] : [])];
    return this.log([...options, from, "--", path ? `:(literal)${path}` : "."]);
  }

  /** All that one commit touches, with the renames that git can tell from the content. */
  async withRenames(hash: string): Promise<Touch[]> {
    return (await this.log(["-1", "--find-renames", hash, "--"]))[0]?.touches ?? [];
  }

  /** Undefined where the commit has no such file. */
  async size(hash: string, path: string): Promise<number | undefined> {
    const listing = await runGit(["ls-tree", "--long", "-z", hash, "--", `:(literal)${path}`], this.run());
    const size = /^100\d+ blob \w+ +(\d+)\t/.exec(listing)?.[1];
    return size === undefined ? undefined : Number(size);
  }

  /**
   * The file with the user's filters applied. A checkout would also convert its line endings, though the note
   * may never have had the converted ones, so that is left to the caller.
   */
  bytes(hash: string, path: string): Promise<Buffer> {
    const config = [...CONFIG, "core.autocrlf=false", "core.eol=lf"];
    return runGitForBytes(["cat-file", "--filters", `${hash}:${this.repository.prefix}${path}`], {
      ...this.run(),
      config,
    });
  }

  /** Whether a checkout gives text files CRLF line endings, while git stores them with LF. */
  async convertsLineEndings(): Promise<boolean> {
    const setting = async (name: string) =>
      (await runGit(["config", "--get", name], { ...this.run(), allow: [1] })).trim();
    return /^(true|yes|on|1)$/i.test(await setting("core.autocrlf")) || (await setting("core.eol")) === "crlf";
  }

  private async log(args: readonly string[]): Promise<LogEntry[]> {
    return parseLog(await runGit(["log", "--ignore-missing", ...FORMAT, ...args], this.run()));
  }

  private run() {
    return { cwd: this.repository.root, signal: this.signal, config: CONFIG };
  }
}
