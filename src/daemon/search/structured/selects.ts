/** Answers questions about properties, tags, tasks and links, from the index. */
import { posix } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import type { SelectRequest, Table } from "../../../common/protocol/select.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { localDate } from "../../../common/time.ts";
import { inSlices } from "../../async/slices.ts";
import { foldName } from "../../text/characters.ts";
import type { Task } from "../../text/markdown/task-fields.ts";
import { didYouMean } from "../../text/matching/did-you-mean.ts";
import { isWithin } from "../../text/paths.ts";
import type { Access } from "../../vault/access.ts";
import type { Vault } from "../../vault/vault.ts";
import type { Filter } from "../filter.ts";
import type { LiveIndex } from "../live-index.ts";
import { Demotion } from "../ranking/demotion.ts";
import type { SearchIndex } from "../search-index.ts";
import { Base } from "./base.ts";
import { Evaluation } from "./evaluation.ts";
import { FileCache, type VisibleFiles } from "./file-cache.ts";
import type { IndexedFile } from "./indexed-file.ts";
import { asDate, linkTo } from "./language/values.ts";
import { FileMatch, type MatchedLine, passes } from "./operator-match.ts";
import { mayHaveOperators, splitOperators } from "./operators.ts";
import { Planner } from "./plan.ts";
import { sourceOf } from "./sources.ts";
import { tableOf } from "./table.ts";
import { TaskRules, taskField } from "./tasks.ts";

export interface DueTask {
  path: string;
  line: number;
  text: string;
  /** YYYY-MM-DD. */
  due: string;
}

/** The files that a search's operators leave, in path order but for those that rank last, and the words that remain of its query. */
export interface OperatorMatches {
  words: string;
  files: { path: string; mark: string; lines: MatchedLine[] }[];
  partial: boolean;
}

const DEFAULT_ROWS = 50;
const MAX_ROWS = 5000;
const IDLE_MS = 600_000;
const WITH_DUE_TASKS = `SELECT path, tasks FROM records INDEXED BY with_due_tasks CROSS JOIN files ON id = file WHERE instr(tasks, '["due",')`;

export class Selects {
  private readonly settings: Settings;
  private readonly vault: Vault;
  private readonly index: LiveIndex;
  private readonly demotion: Demotion;
  private cache: FileCache | undefined;
  private readonly idleTimer = setTimeout(() => {
    this.cache = undefined;
  }, IDLE_MS).unref();

  constructor(parts: { settings: Settings; vault: Vault; index: SearchIndex }) {
    this.settings = parts.settings;
    this.vault = parts.vault;
    this.index = parts.index.sources.vault.index;
    this.demotion = new Demotion(parts.vault.root);
  }

  select(request: SelectRequest, access: Access, signal: AbortSignal): Promise<Table> {
    return this.withFiles(access, signal, async (files, partial) => {
      const { settings } = this;
      const named = request.self ? findFile(files, request.self, "") : undefined;
      const { base, file, view } = await this.readBase(request, files, named);
      if (request.view && !base) throw new HiveError("INVALID_REQUEST", "view names a view of a base. Give base too.");
      if (base && request.from && request.from !== "notes" && request.from !== "files") {
        throw new HiveError("INVALID_REQUEST", `A base lists files, not ${request.from}. Leave from or base out.`);
      }
      const source = await sourceOf(base ? "files" : (request.from ?? "notes"), files, this.vault.root, signal);
      const formulas = base?.formulas ?? new Map();
      const evaluation = new Evaluation({
        files,
        limits: settings,
        names: source.names,
        formulas,
        self: named ?? file,
      });
      const plan = new Planner(evaluation, source).plan(request, base?.plan(request.view || view, evaluation));
      if (evaluation.usedSelf && !named)
        evaluation.remark("This view is about the note that shows it. Name that note in this.");
      const page = {
        limit: Math.min(request.limit ?? DEFAULT_ROWS, MAX_ROWS) || MAX_ROWS,
        offset: request.offset ?? 0,
      };
      return { ...(await tableOf(plan, source, evaluation, page, signal)), partial };
    });
  }

  /** The notes that `where` picks, or all without it, for which `wanted` holds too. */
  notesWhere(
    where: string,
    wanted: (file: IndexedFile) => boolean,
    access: Access,
    signal: AbortSignal,
  ): Promise<{ paths: string[]; unread: string[]; notices: string[]; partial: boolean }> {
    return this.withFiles(access, signal, async (files, partial) => {
      const source = await sourceOf("notes", files, this.vault.root, signal);
      const evaluation = new Evaluation({
        files,
        limits: this.settings,
        names: [],
        formulas: new Map(),
        self: undefined,
      });
      const picked = new Set(
        (await source.rows(new Planner(evaluation, source).condition(where.trim(), undefined))).map(({ file }) => file),
      );
      const paths: string[] = [];
      const unread: string[] = [];
      const visit = (file: IndexedFile) => {
        if (!picked.has(file)) return;
        if (!file.hasText) unread.push(file.path);
        else if (wanted(file)) paths.push(file.path);
      };
      await inSlices(files.all, visit, signal);
      return { paths, unread, notices: evaluation.notices(), partial };
    });
  }

  /** The paths of all files, attachments too, for which `wanted` holds. */
  filesWhere(
    wanted: (file: IndexedFile) => boolean | Promise<boolean>,
    access: Access,
    signal: AbortSignal,
  ): Promise<string[]> {
    return this.withFiles(access, signal, async (files) => {
      const paths: string[] = [];
      await inSlices(files.all, async (file) => (await wanted(file)) && paths.push(file.path), signal);
      return paths;
    });
  }

  /** Undefined for a query without operators. */
  async matchOperators(
    query: string,
    filter: Filter,
    access: Access,
    signal: AbortSignal,
  ): Promise<OperatorMatches | undefined> {
    if (!mayHaveOperators(query, this.settings)) return undefined;
    return this.withFiles(access, signal, async (files, partial) => {
      const split = splitOperators(query, (name) => files.propertyNames.has(foldName(name)), this.settings);
      if (!split) return undefined;
      // As in Obsidian, attachments are found by name or path alone.
      const wantsFiles = /(?:^|[\s(])(?:file|path):/i.test(query);
      const matches: OperatorMatches["files"] = [];
      const visit = (file: IndexedFile) => {
        const match = new FileMatch(file);
        if ((file.hasText || wantsFiles) && passes(file, filter) && match.meets(split.filter))
          matches.push({ path: file.path, mark: this.demotion.markOf(file.path), lines: match.lines });
      };
      await inSlices(files.all, visit, signal);
      matches.sort((a, b) => Number(a.mark !== "") - Number(b.mark !== ""));
      return { words: split.words, files: matches, partial };
    });
  }

  /** The open tasks that are due on or before a day, the latest first, so that long-forgotten ones come last. It reads only the notes that have a due date. */
  dueTasks(
    { folder, until }: { folder: string; until: string },
    access: Access,
    signal: AbortSignal,
  ): Promise<DueTask[]> {
    return this.index.read(signal, async (reader) => {
      const rules = new TaskRules(this.vault.root);
      const found: DueTask[] = [];
      const visit = ({ path, tasks }: { path: string; tasks: string }) => {
        if (!isWithin(path, folder) || !access.canSee(path)) return;
        const all: Task[] = JSON.parse(tasks);
        for (const task of all) {
          const date = rules.counts(path, task) && !rules.isDone(task) && asDate(taskField(task, "due", path) ?? null);
          const due = date ? localDate(new Date(date.ms)) : undefined;
          if (due && due <= until) found.push({ path, line: task.line, text: task.text, due });
        }
      };
      await inSlices(
        reader.sql<{ path: string; tasks: string }>(`${WITH_DUE_TASKS} ORDER BY path`).all(),
        visit,
        signal,
      );
      // A conflict copy repeats the tasks of its note, and only those that differ are news.
      const isCopy = ({ path }: DueTask) => this.demotion.markOf(path) !== "";
      const known = new Set(found.filter((task) => !isCopy(task)).map(({ due, text }) => due + text));
      return found
        .filter((task) => !isCopy(task) || !known.has(task.due + task.text))
        .sort((a, b) => Number(a.due < b.due) - Number(a.due > b.due));
    });
  }

  close(): void {
    clearTimeout(this.idleTimer);
  }

  private withFiles<T>(
    access: Access,
    signal: AbortSignal,
    use: (files: VisibleFiles, partial: boolean) => Promise<T>,
  ): Promise<T> {
    this.vault.require();
    this.idleTimer.refresh();
    return this.index.read(signal, async (reader, partial) => {
      if (this.cache?.reader !== reader) this.cache = new FileCache(reader, this.vault.root, this.settings.vaultScopes);
      return use(await this.cache.visibleTo(access, signal), partial);
    });
  }

  /** A base's name may end in `#View`, as in an embed. */
  private async readBase(
    { base: name, baseText }: SelectRequest,
    files: VisibleFiles,
    self: IndexedFile | undefined,
  ): Promise<{ base?: Base; file?: IndexedFile; view: string }> {
    const maxBytes = this.settings.maxFrontmatterBytes;
    if (baseText !== undefined) return { base: new Base("The base", baseText, maxBytes), view: "" };
    if (!name) return { view: "" };
    const [target = "", ...view] = name.replace(/^!?\[\[(.*)\]\]$/, "$1").split("#");
    const file = findFile(files, /\.base$/i.test(target) ? target : `${target}.base`, self?.path ?? "");
    const text = (await this.vault.read(file.path))?.text;
    if (text === undefined) throw new HiveError("NOT_FOUND", `${file.path} no longer exists.`);
    return { base: new Base(file.path, text, maxBytes), file, view: view.join("#") };
  }
}

/** By path, or by name as a link would find it. */
function findFile(files: VisibleFiles, name: string, from: string): IndexedFile {
  const file = files.resolve(linkTo(name.trim().replaceAll("\\", "/"), from));
  if (file) return file;
  const isBase = /\.base$/i.test(name);
  const stem = (path: string) => posix.basename(path).replace(/\.(?:base|md)$/i, "");
  const alike = files.all.filter(({ path }) => /\.base$/i.test(path) === isBase).map(({ path }) => stem(path));
  const cure = isBase
    ? `from=files with where='file.ext == "base"' lists the bases.`
    : "vault_search finds a note's path.";
  throw new HiveError("NOT_FOUND", `${name.slice(0, 200)} not found.${didYouMean(stem(name), alike)} ${cure}`);
}
