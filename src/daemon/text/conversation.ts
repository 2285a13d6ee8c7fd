/** A conversation's Markdown form. Texts come back exactly as they went in, but for white space at their ends. */
import { parseJson } from "../../common/json.ts";
import type { ConversationHeader, Turn } from "../../common/protocol/conversations.ts";

export interface ParsedConversation extends ConversationHeader {
  /** `line` is that of the turn's heading, counted from 1. */
  turns: (Turn & { line: number })[];
}

const KEYS = ["id", "host", "project", "repository", "title", "started"] as const;
const HEADING = /^(?:## Prompt, (\d{4}-\d\d-\d\dT[\d:.]+Z)|### (Answer|Changed files))\r?$/;
const ESCAPABLE = /^\\*(?:## Prompt, |### Answer|### Changed files)/;

/** A line of the text that looks like one of the form's headings gets one more backslash before it. */
function escaped(text: string): string {
  const lines = text.trim().split("\n");
  return lines.map((line) => (ESCAPABLE.test(line) ? `\\${line}` : line)).join("\n");
}

function formatTurn({ time, prompt, answer, files }: Turn): string {
  const names = files.map((file) => `- ${file.replace(/[\r\n]/g, " ")}`).join("\n");
  return [
    `\n## Prompt, ${time}\n\n${escaped(prompt)}\n`,
    answer.trim() && `\n### Answer\n\n${escaped(answer)}\n`,
    names && `\n### Changed files\n\n${names}\n`,
  ].join("");
}

export function formatConversation(header: ConversationHeader, turns: readonly Turn[]): string {
  // A JSON string is also a YAML string, so any Markdown reader takes this for frontmatter.
  const properties = KEYS.map((key) => `${key}: ${JSON.stringify(header[key])}\n`);
  return `---\n${properties.join("")}---\n${turns.map(formatTurn).join("")}`;
}

/** Undefined for a text that is no conversation. */
export function parseConversation(text: string): ParsedConversation | undefined {
  const header: ConversationHeader = { id: "", host: "", project: "", repository: "", title: "", started: "" };
  const found: { time: string; line: number; prompt: string[]; answer: string[]; files: string[] }[] = [];
  let section: string[] | undefined;
  for (const [index, line] of text.split("\n").entries()) {
    const [, time, part] = (line.startsWith("##") && HEADING.exec(line)) || [];
    const turn = found.at(-1);
    if (time) {
      section = [];
      found.push({ time, line: index + 1, prompt: section, answer: [], files: [] });
    } else if (part && turn) section = part === "Answer" ? turn.answer : turn.files;
    else if (section) section.push(line.startsWith("\\") && ESCAPABLE.test(line) ? line.slice(1) : line);
    else {
      const key = KEYS.find((name) => line.startsWith(`${name}: `));
      const value = key && parseJson(line.slice(key.length + 2));
      if (key && typeof value === "string") header[key] = value;
    }
  }
  if (!header.id) return undefined;
  const turns = found.map(({ time, line, prompt, answer, files }) => ({
    time,
    line,
    prompt: prompt.join("\n").trim(),
    answer: answer.join("\n").trim(),
    files: files.filter((item) => item.startsWith("- ")).map((item) => item.slice(2).trim()),
  }));
  return { ...header, turns };
}
