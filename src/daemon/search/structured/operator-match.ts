/** Whether a file meets the operators of a search. */
import { placeMarked } from "../../text/attachment-text.ts";
import { foldName } from "../../text/characters.ts";
import { splitLines } from "../../text/lines.ts";
import { parseLessons } from "../../text/markdown/lessons.ts";
import { scanOutline } from "../../text/markdown/outline.ts";
import { isWithin } from "../../text/paths.ts";
import { isLessonsFile } from "../../vault/paths.ts";
import { isNote } from "../../vault/walk.ts";
import type { Filter } from "../filter.ts";
import type { IndexedFile } from "./indexed-file.ts";
import { compare, hasTag } from "./language/compare.ts";
import { asNumber, is, listOf, textOf, type Value } from "./language/values.ts";
import type { Condition, Operator } from "./operators.ts";

type Leaf = Extract<Condition, { type: "text" | "pattern" }>;
/** Tests a word, phrase or pattern against what the operator around it stands for. */
type LeafTest = (leaf: Leaf, exactCase: boolean) => boolean;

export interface MatchedLine {
  line: number;
  place?: string | undefined;
  text: string;
}

const COMPARISON = /^([<>])(=?) ?(.+)$/;

function inText(text: string): LeafTest {
  let folded: string | undefined;
  return (leaf, exactCase) => {
    if (leaf.type === "pattern") return leaf.pattern.test(text);
    if (exactCase) return text.normalize().includes(leaf.text.normalize());
    folded ??= foldName(text);
    return folded.includes(foldName(leaf.text));
  };
}

/** A number must be equal, and quoted text must be the whole value. Other text may be a part of it. */
function inValue(value: Value): LeafTest {
  return (leaf, exactCase) => {
    if (leaf.type === "text" && !leaf.quoted && leaf.text === "null") return value === null;
    return listOf(value).some((item) => {
      const text = is(item, "link") ? item.target : textOf(item);
      if (leaf.type === "pattern") return leaf.pattern.test(text);
      const wanted = leaf.text.replace(/^\[\[(.*)\]\]$/, "$1");
      if (leaf.quoted) return foldName(text) === foldName(wanted);
      const [, sign, orEqual, bound] = COMPARISON.exec(wanted) ?? [];
      if (bound === undefined) {
        return typeof item === "number"
          ? item === asNumber(wanted)
          : inText(text)({ ...leaf, text: wanted }, exactCase);
      }
      const order = compare(item, asNumber(bound) ?? bound);
      return order !== undefined && (order === 0 ? orEqual === "=" : order < 0 === (sign === "<"));
    });
  };
}

function sections(text: string): string[] {
  const starts = [0, ...scanOutline(text).map(({ start }) => start)];
  return starts.map((start, at) => text.slice(start, starts[at + 1]));
}

/** A search also finds a lessons file by the tags of its lessons. */
function searchedTags(file: IndexedFile): readonly string[] {
  return isLessonsFile(file.path)
    ? [...file.tags, ...parseLessons(file.text()).flatMap(({ tags }) => tags)]
    : file.tags;
}

/** The search's other parameters, for a query that leaves no words to take to the index. */
export function passes(file: IndexedFile, { folders = [], type, status, tag }: Filter): boolean {
  const { path, properties } = file;
  const has = (key: string, wanted = "") =>
    wanted === "" ||
    foldName(textOf(listOf(properties.values.get(key) ?? null)[0] ?? null)) === foldName(wanted.trim());
  return (
    folders.every((folder) => isWithin(path, folder)) &&
    has("type", type) &&
    has("status", status) &&
    (!tag || hasTag(searchedTags(file), tag))
  );
}

/** One search's look at one file. `lines` collects the tasks and lines that made it match. */
export class FileMatch {
  readonly lines: MatchedLine[] = [];
  private readonly file: IndexedFile;
  private knownText: string | undefined;

  constructor(file: IndexedFile) {
    this.file = file;
  }

  meets(condition: Condition): boolean {
    let anywhere: LeafTest | undefined;
    const inNote: LeafTest = (leaf, exactCase) => {
      anywhere ??= inText(`${this.file.path.slice(this.file.path.lastIndexOf("/") + 1)}\n${this.text()}`);
      return anywhere(leaf, exactCase);
    };
    return this.holds(condition, inNote, false);
  }

  private text(): string {
    this.knownText ??= this.file.text();
    return this.knownText;
  }

  private holds(condition: Condition, test: LeafTest, exactCase: boolean): boolean {
    switch (condition.type) {
      case "and":
        return condition.parts.every((part) => this.holds(part, test, exactCase));
      case "or":
        return condition.parts.some((part) => this.holds(part, test, exactCase));
      case "not": {
        const found = this.lines.length;
        const holds = this.holds(condition.part, test, exactCase);
        this.lines.length = found;
        return !holds;
      }
      case "property": {
        const value = this.file.properties.values.get(foldName(condition.name));
        return value !== undefined && (!condition.part || this.holds(condition.part, inValue(value), exactCase));
      }
      case "operator":
        return this.applies(condition.operator, condition.part, test, exactCase);
      default:
        return test(condition, exactCase);
    }
  }

  private applies(operator: Operator, part: Condition, outer: LeafTest, exactCase: boolean): boolean {
    const { path, tasks } = this.file;
    const holdsIn = (text: string) => this.holds(part, inText(text), exactCase);
    const found = (lines: MatchedLine[]) => {
      for (const line of lines) this.lines.push(line);
      return lines.length > 0;
    };
    switch (operator) {
      case "match-case":
      case "ignore-case":
        return this.holds(part, outer, operator === "match-case");
      case "tag": {
        const tags = searchedTags(this.file);
        const isTagged: LeafTest = (leaf) =>
          leaf.type === "text" ? hasTag(tags, leaf.text) : tags.some((tag) => leaf.pattern.test(tag));
        return this.holds(part, isTagged, false);
      }
      case "path":
        return holdsIn(path);
      case "file":
        return holdsIn(path.slice(path.lastIndexOf("/") + 1));
      case "content":
        return holdsIn(this.text());
      case "line": {
        let place: string | undefined;
        const matching = (text: string, at: number) => {
          const marked = isNote(path) ? undefined : placeMarked(text);
          place = marked ?? place;
          return !marked && holdsIn(text) ? { line: at + 1, place, text } : [];
        };
        return found(splitLines(this.text()).flatMap(matching));
      }
      case "block":
        return this.text()
          .split(/\n[ \t\r]*\n|\n(?=[ \t]{0,40}(?:[-*+]|\d{1,9}[.)]|#{1,6}) )/)
          .some(holdsIn);
      case "section":
        return sections(this.text()).some(holdsIn);
      default: {
        // To Obsidian any mark but a space means done.
        const wanted = tasks.filter(({ mark }) => operator === "task" || (mark === " ") === (operator === "task-todo"));
        const lines = wanted.length > 0 ? splitLines(this.text()) : [];
        return found(
          wanted.map(({ line }) => ({ line, text: lines[line - 1]?.trim() ?? "" })).filter(({ text }) => holdsIn(text)),
        );
      }
    }
  }
}
