/** A file of the index as a value of the Bases language. What few selects need is read at its first use. */
import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { NoteProperties } from "../../text/frontmatter/properties.ts";
import type { Task } from "../../text/markdown/task-fields.ts";
import { isNote } from "../../vault/walk.ts";
import { fileKey, unpackLinks } from "../links/resolver.ts";
import type { Reader } from "../reader.ts";
import { type FileValue, type LinkValue, linkTo, type ObjectValue, objectOf, typed } from "./language/values.ts";
import type { NoteRecord, StoredFields } from "./record.ts";

export interface StoredRow extends NoteRecord {
  id: number;
  path: string;
  modified: number | null;
  /** Null unless the file's text is indexed. */
  properties: string | null;
}

// Shared, since a select over all notes spends most of its time fetching what each of them holds apart.
const NO_TAGS: string[] = [];
const NO_TASKS: Task[] = [];
const NO_PROPERTIES = objectOf([]);
const UNKNOWN_STAT = { size: 0, created: 0, modified: 0 };

/** It stands for one state of the file: a change makes a new one. */
export class IndexedFile implements FileValue {
  readonly kind = "file";
  readonly id: number;
  readonly path: string;
  readonly key: string;
  readonly isNote: boolean;
  readonly hasText: boolean;
  readonly tags: string[];
  readonly properties: ObjectValue;
  readonly tasks: readonly Task[];
  private readonly source: { reader: Reader; root: string };
  private readonly indexedTime: number | null;
  private readonly embedded: string | null;
  private knownLinks: LinkValue[] | undefined;
  private knownStat: typeof UNKNOWN_STAT | undefined;

  constructor(row: StoredRow, source: { reader: Reader; root: string }) {
    const described: Pick<NoteProperties, "tags"> = JSON.parse(row.properties ?? '{"tags":[]}');
    const fields: StoredFields = JSON.parse(row.fields ?? "[]");
    this.id = row.id;
    this.path = row.path;
    this.key = fileKey(row.path);
    this.isNote = isNote(row.path);
    this.hasText = row.properties !== null;
    this.tags = described.tags.length > 0 ? described.tags : NO_TAGS;
    this.properties =
      fields.length > 0 ? objectOf(fields.map(([name, value]) => [name, typed(value, row.path)])) : NO_PROPERTIES;
    this.tasks = row.tasks === null ? NO_TASKS : JSON.parse(row.tasks);
    this.source = source;
    this.indexedTime = row.modified;
    this.embedded = row.embeds;
  }

  get size(): number {
    return this.stat().size;
  }

  get created(): number {
    return this.stat().created;
  }

  get modified(): number {
    return this.indexedTime ?? this.stat().modified;
  }

  /** Those in properties and embeds too, each target once. */
  get links(): LinkValue[] {
    if (!this.knownLinks) {
      const packed = this.source.reader
        .sql<string | null>("SELECT links FROM graph WHERE file = ?")
        .pluck()
        .get(this.id);
      const styles = new Map(unpackLinks(packed).map(({ target, style }) => [target, style]));
      styles.delete("");
      this.knownLinks = Array.from(styles, ([target, style]) => linkTo(target, this.path, style));
    }
    return this.knownLinks;
  }

  get embeds(): LinkValue[] {
    const targets = new Set<string>(JSON.parse(this.embedded ?? "[]"));
    return targets.size > 0 ? this.links.filter(({ target }) => targets.has(target)) : [];
  }

  /** Not kept, since all the texts together are as large as the vault. */
  text(): string {
    return this.source.reader.sql<string>("SELECT text FROM texts WHERE file = ?").pluck().get(this.id) ?? "";
  }

  private stat(): typeof UNKNOWN_STAT {
    try {
      if (this.knownStat) return this.knownStat;
      const { size, birthtimeMs, mtimeMs } = lstatSync(join(this.source.root, this.path));
      // Not every file system records a birth, and a copy is born after its last change.
      this.knownStat = { size, created: Math.min(birthtimeMs || mtimeMs, mtimeMs), modified: mtimeMs };
      return this.knownStat;
    } catch {
      return UNKNOWN_STAT;
    }
  }
}
