/** Collects and numbers a note's footnotes. A block renders on its own, so it cannot know their numbers by itself. */
import { type MarkdownLine, withoutComments } from "../../../common/markdown/scanner.ts";
import { FOOTNOTE, footnoteKey, INLINE_MATH } from "./syntax.ts";

export interface Footnote {
  key: string;
  number: number;
  /** Its Markdown. */
  source: string;
  /** The line that holds its words, and the first that refers to it. */
  line: number;
  usedAt: number | undefined;
}

const DEFINITION = /^ {0,3}(\[\^[^[\]]+\]):[ \t]*/;
/** What an escape or a formula covers is no footnote. */
const USES = new RegExp(`\\\\.|\\$\\$.*?\\$\\$|${INLINE_MATH.source}|(?<footnote>${FOOTNOTE.source})`, "g");

export class Footnotes {
  private readonly defined = new Map<string, { source: string; line: number }>();
  private readonly used = new Map<string, number>();
  private open: { source: string } | undefined;
  private afterBlank = false;

  /** Takes the note's lines in order. True for a line of a definition, which shows at the note's end instead. */
  take(line: MarkdownLine): boolean {
    const { kind, text } = line;
    const [opening, label] = (kind === "definition" && DEFINITION.exec(text)) || [];
    const continues = () => /^(?: {2}|\t)/.test(text) || kind === "blank" || (kind === "text" && !this.afterBlank);
    if (opening && label) {
      const definition = { source: withoutComments(line).slice(opening.length), line: line.line };
      if (!this.defined.has(footnoteKey(label))) this.defined.set(footnoteKey(label), definition);
      this.open = definition;
    } else if (this.open && continues()) this.open.source += `\n${withoutComments(line).replace(/^(?: {1,4}|\t)/, "")}`;
    else this.open = undefined;
    this.afterBlank = kind === "blank";
    if (line.visible.includes("^")) this.findUses(line, opening?.length ?? 0);
    return this.open !== undefined;
  }

  /** In the order of their first use, then the unused. An excerpt borrows definitions from the `whole` note's list. */
  list(whole: readonly Footnote[]): Footnote[] {
    const borrowed = new Map(whole.map((footnote) => [footnote.key, footnote]));
    const footnotes: Footnote[] = [];
    for (const key of new Set([...this.used.keys(), ...this.defined.keys()])) {
      const found = this.defined.get(key) ?? borrowed.get(key);
      if (found) footnotes.push({ ...found, key, number: footnotes.length + 1, usedAt: this.used.get(key) });
    }
    return footnotes;
  }

  private findUses({ text, visible, line }: MarkdownLine, from: number): void {
    for (const { groups, index } of visible.slice(from).matchAll(USES)) {
      if (!groups?.footnote) continue;
      const written = text.slice(from + index, from + index + groups.footnote.length);
      const key = footnoteKey(written);
      if (this.used.has(key)) continue;
      this.used.set(key, line);
      if (written.startsWith("^")) this.defined.set(key, { source: written.slice(2, -1), line });
    }
  }
}
