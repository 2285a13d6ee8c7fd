/** The rows of each thing that a select can be from. */
import type { SelectSource } from "../../../common/protocol/select.ts";
import { inSlices } from "../../async/slices.ts";
import { foldName } from "../../text/characters.ts";
import type { VisibleFiles } from "./file-cache.ts";
import type { IndexedFile } from "./indexed-file.ts";
import type { Row } from "./language/compile.ts";
import { isEmpty, typeOf, type Value } from "./language/values.ts";
import { TASK_NAMES, TaskRules, taskRow } from "./tasks.ts";

type Keep = ((row: Row) => boolean) | undefined;

export interface Source {
  noun: string;
  /** The names that its rows have besides the properties of their notes. */
  names: string[];
  /** What it shows and sorts by unless it is told otherwise. */
  columns: string[];
  sort: string;
  rows(keep: Keep): Promise<Row[]>;
}

export async function sourceOf(
  from: SelectSource,
  files: VisibleFiles,
  root: string,
  signal: AbortSignal,
): Promise<Source> {
  if (from === "tags" || from === "properties") return nameSource(from, files, signal);
  if (from === "tasks") return taskSource(files, new TaskRules(root), signal);
  return {
    noun: from === "notes" ? "note" : "file",
    names: [],
    columns: [],
    sort: "",
    async rows(keep) {
      const rows: Row[] = [];
      const visit = (file: IndexedFile) => {
        const row = { file };
        if ((from === "files" || file.isNote) && (!keep || keep(row))) rows.push(row);
      };
      await inSlices(files.all, visit, signal);
      return rows;
    },
  };
}

async function taskSource(files: VisibleFiles, rules: TaskRules, signal: AbortSignal): Promise<Source> {
  const names = new Set(TASK_NAMES);
  const all: Row[] = [];
  const collect = (file: IndexedFile) => {
    for (const task of file.tasks) {
      if (!rules.counts(file.path, task)) continue;
      for (const [name] of task.fields) names.add(name);
      all.push(taskRow(task, file, rules));
    }
  };
  await inSlices(files.all, collect, signal);
  return {
    noun: "task",
    names: [...names],
    columns: ["text", "status", "due", "priority"],
    sort: "done, due, priority desc",
    async rows(keep) {
      const rows: Row[] = [];
      await inSlices(all, (row) => (!keep || keep(row)) && rows.push(row), signal);
      return rows;
    },
  };
}

/** A condition is put to each note that has the name, so that `file.inFolder("Daily")` counts the tags of one folder. */
function nameSource(from: "tags" | "properties", files: VisibleFiles, signal: AbortSignal): Source {
  const noun = from === "tags" ? "tag" : "property";
  const columns = from === "tags" ? ["name", "count"] : ["name", "count", "type"];

  async function count(counts: (file: IndexedFile, key: string) => boolean): Promise<Map<string, Map<string, Value>>> {
    const found = new Map<string, { name: string; notes: number; types: Set<string> }>();
    const visit = (file: IndexedFile) => {
      for (const name of from === "tags" ? file.tags : file.properties.names) {
        const key = foldName(name);
        if (!counts(file, key)) continue;
        const entry = found.get(key) ?? { name, notes: 0, types: new Set() };
        found.set(key, entry);
        entry.notes++;
        const value = file.properties.values.get(key) ?? null;
        if (from === "properties" && !isEmpty(value)) entry.types.add(typeOf(value));
      }
    };
    await inSlices(files.all, visit, signal);
    const owns = new Map<string, Map<string, Value>>();
    await inSlices(found, ([key, { name, notes, types }]) => {
      owns.set(key, new Map<string, Value>(Object.entries({ name, [noun]: name, count: notes, type: [...types] })));
    });
    return owns;
  }

  return {
    noun,
    names: [...columns, noun],
    columns,
    sort: "count desc, name",
    async rows(keep) {
      const all = await count(() => true);
      const kept = keep ? await count((file, key) => keep({ file, own: all.get(key) ?? new Map() })) : all;
      return Array.from(kept.values(), (own) => ({ file: null, own }));
    },
  };
}
