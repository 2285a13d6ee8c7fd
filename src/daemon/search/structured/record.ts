/** What the index keeps of a note for selects: its properties, inline fields, tasks and embeds. */
import type { MarkdownLine } from "../../../common/markdown/scanner.ts";
import { fieldValue, inlineFields } from "../../text/markdown/inline-fields.ts";
import type { Link } from "../../text/markdown/links.ts";
import { readTask, type Task } from "../../text/markdown/task-fields.ts";

/**
 * `revisions` has a row for each file that ever came, changed or went, renumbered each time, so that a reader can ask for
 * what is new since its last look.
 */
export const RECORD_TABLES = `
  CREATE TABLE records (file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE, fields TEXT, tasks TEXT, embeds TEXT);
  CREATE INDEX with_due_tasks ON records (file) WHERE instr(tasks, '["due",');
  CREATE TABLE revisions (revision INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL UNIQUE);`;

/** The columns of the table `records`. Each is JSON, or null when the note has none. */
export interface NoteRecord {
  fields: string | null;
  tasks: string | null;
  embeds: string | null;
}

/** In the order of the note: frontmatter first. A name may come more than once. */
export type StoredFields = [name: string, value: unknown][];

function packed(items: readonly unknown[]): string | null {
  return items.length > 0 ? JSON.stringify(items) : null;
}

export function recordOf(
  frontmatter: Record<string, unknown> | undefined,
  prose: Iterable<MarkdownLine>,
  links: readonly Link[],
): NoteRecord {
  const fields: StoredFields = Object.entries(frontmatter ?? {});
  const tasks: Task[] = [];
  let heading = "";
  for (const line of prose) {
    heading = line.heading?.text.slice(0, 200) ?? heading;
    const task = readTask(line, heading);
    // A task's fields are its own: its due date is not the note's.
    if (task) tasks.push(task);
    else for (const { key, value } of inlineFields(line)) fields.push([key, fieldValue(value)]);
  }
  const embeds = links.filter(({ embed }) => embed).map(({ target }) => target);
  return { fields: packed(fields), tasks: packed(tasks), embeds: packed([...new Set(embeds)]) };
}
