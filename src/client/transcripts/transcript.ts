/** Gathers a host's messages into turns: a prompt, the last answer to it, and the files that changed meanwhile. */
import { isAbsolute, relative, sep } from "node:path";
import { objectsOf, stringOf } from "../../common/json.ts";
import type { Turn } from "../../common/protocol/conversations.ts";
import { withoutInjections } from "../../common/protocol/hook.ts";

/** A message's text, given as a string or as blocks. Tool results, images and thoughts are no text. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  const isText = ({ type = "text", thought }: Record<string, unknown>) => !thought && /text$/i.test(stringOf(type));
  return objectsOf(content)
    .filter(isText)
    .map(({ text }) => stringOf(text))
    .filter(Boolean)
    .join("\n");
}

/** In seconds this is the year 5138, and in milliseconds 1973, so no conversation's date is in doubt. */
const LEAST_MILLISECONDS = 1e11;

/** A date as text, or in seconds or milliseconds since the epoch. Undefined for one that no conversation can have. */
export function timeOf(value: unknown): string | undefined {
  const date = new Date(typeof value === "number" ? value * (value < LEAST_MILLISECONDS ? 1000 : 1) : stringOf(value));
  return date.getUTCFullYear() > 1970 && date.getUTCFullYear() < 10_000 ? date.toISOString() : undefined;
}

/** A file's name from the working directory, if it lies below that. */
export function nameFrom(cwd: string, file: string): string {
  const name = cwd && isAbsolute(file) ? relative(cwd, file) : file;
  return name.split(sep)[0] === ".." ? file : name;
}

export class Transcript {
  /** The host's id for the conversation. */
  session = "";
  cwd = "";
  title = "";
  /** It is the work of a subagent, in which the user said nothing. */
  delegated = false;
  readonly turns: Turn[] = [];
  /** What came before the first prompt, as when only the end of a file is read. */
  private readonly opening: Turn = { time: "", prompt: "", answer: "", files: [] };
  private readonly seen = new Set<unknown>();

  /** `time` is for a prompt that has none, and no turn before it. */
  constructor(private readonly time: string) {}

  get last(): Turn {
    return this.turns.at(-1) ?? this.opening;
  }

  /** A message that comes again under the same `id` counts once. */
  prompt(text: string, time: unknown, id?: unknown): void {
    const prompt = withoutInjections(text);
    if (!prompt || (id !== undefined && this.seen.has(id))) return;
    this.seen.add(id);
    this.turns.push({ time: timeOf(time) ?? (this.last.time || this.time), prompt, answer: "", files: [] });
  }

  answer(text: string): void {
    this.last.answer = withoutInjections(text) || this.last.answer;
  }

  changed(file: unknown): void {
    const name = nameFrom(this.cwd, stringOf(file));
    if (name && !this.last.files.includes(name)) this.last.files.push(name);
  }
}
