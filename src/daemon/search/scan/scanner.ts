import { EventEmitter, once } from "node:events";
import { type ResourceLimits, Worker } from "node:worker_threads";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import type { AccessRules } from "../../../common/protocol/daemon.ts";
import { threadFile } from "../../../common/system/installation.ts";
import { withDeadline } from "../../async/abort.ts";
import type { Filter } from "../filter.ts";
import type { Hit } from "../ranking/notes.ts";
import { SqliteGuard } from "./sqlite-guard.ts";

export interface ScanOrder {
  file: string;
  pattern: RegExp;
  literal: boolean;
  filter: Filter;
  layers: readonly AccessRules[];
  limit: number;
}

export type ScanAnswer = { hits: Hit[] } | { failure: string; damaged: boolean };

interface ScanThread {
  worker: Worker;
  guard: SqliteGuard;
}

const MAX_THREADS = 4;
const IDLE_MS = 5000;
const MAX_REGEX_LENGTH = 200;
const MAX_LITERAL_LENGTH = 2000;

const PYTHON_SPELLINGS: Record<string, string> = { "(?i)": "", "(?P<": "(?<", "\\A": "^", "\\Z": "$" };

/** Respells what only Python's regexes have. JavaScript refuses those groups, and takes `\A` and `\Z` for letters. */
function fromPython(source: string): string {
  // Every escape and class is matched, so that what lies in one is left alone.
  return source.replace(/^\(\?i\)|\\.|\[(?:\\.|[^\\\]])*\]|\(\?P<|\(\?P=(\w+)\)/g, (found, name?: string) =>
    name ? `\\k<${name}>` : (PYTHON_SPELLINGS[found] ?? found),
  );
}

/** Ignores case. A literal also matches in either Unicode normal form. */
export function scanPattern(text: string, literal: boolean): RegExp {
  const longest = literal ? MAX_LITERAL_LENGTH : MAX_REGEX_LENGTH;
  if (text.length > longest) {
    const what = literal ? "literal query" : "regex";
    throw new HiveError("TOO_LARGE", `A ${what} may have ${longest} characters, not ${text.length}. Shorten it.`);
  }
  if (literal) {
    const forms = new Set([text, text.normalize("NFC"), text.normalize("NFD")]);
    const escaped = [...forms].map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    // A pattern folds one letter to one letter, and in no language, which leaves out the Turkish i and the German ß.
    const anyCase = (letters: string) => (/[sßẞ]/i.test(letters) ? "(?:ss|[ßẞ])" : "[iİı]\u0307?");
    return new RegExp(escaped.join("|").replace(/[iİı]\u0307?|ss|[ßẞ]/gi, anyCase), "i");
  }
  const source = fromPython(text);
  let problem: unknown;
  // Unicode mode knows \p{…}, but refuses needless escapes such as \- and \#.
  for (const flags of ["iu", "i"]) {
    try {
      return new RegExp(source, flags);
    } catch (error) {
      problem = error;
    }
  }
  throw new HiveError("INVALID_REQUEST", `${errorMessage(problem)}. Fix it, or search for the text with ranked=false.`);
}

/** Gives each scan a thread to itself, so that ending one harms no other. One thread is kept for a few seconds. */
export class Scanner {
  private readonly busy = new Set<ScanThread>();
  private readonly vacancies = new EventEmitter().setMaxListeners(0);
  private spare: ScanThread | undefined;
  private idleTimer: NodeJS.Timeout | undefined;
  private readonly closing = new AbortController();
  private readonly timeoutS: number;
  private readonly limits: ResourceLimits;

  constructor(timeoutS: number, limits: ResourceLimits) {
    this.timeoutS = timeoutS;
    this.limits = limits;
  }

  async scan(order: ScanOrder, cancelled: AbortSignal): Promise<ScanAnswer> {
    const causes = [cancelled, this.closing.signal];
    const stopped = () => causes.find((cause) => cause.aborted);
    // Closing ends the running scans, and their vacancies wake those that wait here.
    while (!stopped() && this.busy.size >= MAX_THREADS) {
      await once(this.vacancies, "vacancy", { signal: cancelled }).catch(() => {});
    }
    stopped()?.throwIfAborted();
    const thread = this.spare ?? this.startThread();
    this.spare = undefined;
    this.busy.add(thread);
    try {
      const [answer] = await withDeadline(
        this.timeoutS * 1000,
        () => this.overdue(),
        causes,
        (signal) => {
          thread.worker.postMessage(order);
          return once(thread.worker, "message", { signal }).catch((error) => {
            throw signal.aborted ? signal.reason : error;
          });
        },
      );
      if (!this.spare && !this.closing.signal.aborted) this.keep(thread);
      return answer;
    } finally {
      if (thread !== this.spare) await endThread(thread);
      this.busy.delete(thread);
      this.vacancies.emit("vacancy");
    }
  }

  async close(): Promise<void> {
    this.closing.abort(new HiveError("BUSY", "Hive is stopping. Search again in a moment."));
    await this.dropSpare();
    while (this.busy.size > 0) await once(this.vacancies, "vacancy");
  }

  private overdue(): HiveError {
    return new HiveError(
      "DEADLINE",
      `The scan was stopped after ${this.timeoutS} s (HIVE_SCAN_TIMEOUT_S). Simplify the pattern, or narrow it with project.`,
    );
  }

  private startThread(): ScanThread {
    const guard = new SqliteGuard();
    const worker = new Worker(threadFile("scan"), { workerData: guard.memory, resourceLimits: this.limits });
    // A scan under way hears of an error by itself. Without a listener, one at any other time would end the daemon.
    worker.on("error", () => {
      if (this.spare?.worker === worker) this.spare = undefined;
    });
    return { worker, guard };
  }

  private keep(thread: ScanThread): void {
    this.spare = thread;
    clearTimeout(this.idleTimer);
    this.idleTimer = setTimeout(() => this.dropSpare(), IDLE_MS).unref();
  }

  private async dropSpare(): Promise<void> {
    const { spare } = this;
    this.spare = undefined;
    clearTimeout(this.idleTimer);
    if (spare) await endThread(spare);
  }
}

async function endThread({ worker, guard }: ScanThread): Promise<void> {
  await guard.shut(() => worker.threadId < 0);
  await worker.terminate();
}
