/** From Markdown to HTML. Raw HTML stays text, and nothing in the result makes the browser fetch anything. */
import MarkdownIt, { type Env, type StateCore } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";
import type { Layout, PreviewBlock } from "./blocks.ts";
import type { Footnote } from "./footnotes.ts";
import { MATH_LINE, obsidianSyntax } from "./syntax.ts";
import { isExternal, isRelative, markdownTarget, type Target, wikiTarget } from "./targets.ts";

export interface Property {
  name: string;
  values: string[];
  list: boolean;
  /** Counted from 0, at the opening `---`. */
  line: number;
}

const KEY = /^("[^"]*"|[^\s#-][^:]*):(?:[ \t]+(.*))?$/;

function unquote(value: string): string {
  return value.trim().replace(/^(["'])(.*)\1$/, "$2");
}

export function readProperties(source: string): Property[] {
  const properties: Property[] = [];
  for (const [index, line] of source.split("\n").entries()) {
    if (line.trim() === "" || line.startsWith("#")) continue;
    const [, name, written = ""] = KEY.exec(line.trimEnd()) ?? [];
    const last = properties.at(-1);
    if (name === undefined && last) {
      const item = /^\s*- (.*)$/.exec(line)?.[1];
      if (last.values.length === 0) last.list = item !== undefined;
      last.values.push(last.list && item !== undefined ? unquote(item) : line.trim());
      continue;
    }
    const value = name === undefined ? line : written.replace(/^[|>][+-]?$/, "");
    const list = /^\[(?!\[).*\]$/.test(value);
    const values = list ? (value.slice(1, -1).match(/\s*(?:"[^"]*"|'[^']*'|[^,]+)/g) ?? []) : [value];
    properties.push({ name: unquote(name ?? ""), values: values.map(unquote).filter(Boolean), list, line: index + 1 });
  }
  return properties;
}

const IMAGE_NAME = /\.(?:png|jpe?g|gif|webp|avif|bmp|svg)$/i;
const INLINE_IMAGE = /^data:image\/(?:png|jpeg|gif|webp);base64,/i;
/** Obsidian reads `![[a.png|300]]` and `![words|300](a.png)` as a width. */
const WIDTH = /(?:^|\|)(\d{1,4})(?:x\d{1,4})?$/;

/** Gives each element its line within the block, if `leadLines` is set. The page's policy allows no style attributes. */
function annotate({ tokens, env }: StateCore): void {
  const { leadLines } = env;
  for (const token of tokens) {
    if (typeof leadLines === "number" && token.map && token.nesting >= 0 && token.type !== "inline") {
      token.attrSet("data-line", String(Math.max(0, token.map[0] - leadLines)));
    }
    const style = token.attrGet("style");
    if (style) token.attrs = [["class", String(style).replace("text-align:", "align-")]];
  }
}

export class Markdown {
  private readonly parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
  private readonly escape = this.parser.utils.escapeHtml;
  private references: Env["references"];
  private footnotes = new Map<string, number>();

  constructor() {
    const { parser } = this;
    parser.use(obsidianSyntax).use(cjkFriendly);
    parser.core.ruler.push("annotate", annotate);
    parser.linkify.set({ fuzzyLink: false });
    parser.validateLink = (url) => isExternal(url) || isRelative(url) || INLINE_IMAGE.test(url);
    const { rules } = parser.renderer;
    rules.link_open = (tokens, at) => this.linkOpening(String(tokens[at]?.attrGet("href") ?? ""));
    rules.image = (tokens, at) => {
      const url = String(tokens[at]?.attrGet("src") ?? "");
      const words = tokens[at]?.content ?? "";
      if (INLINE_IMAGE.test(url)) return `<img src="${this.escape(url)}" alt="${this.escape(words)}">`;
      if (isRelative(url)) return this.embed(markdownTarget(url), words);
      return `${this.linkOpening(url, "remote-image")}${this.escape(words || url)}</a>`;
    };
    rules.wikilink = (tokens, at) => {
      const link = wikiTarget(tokens[at]?.content ?? "");
      return tokens[at]?.markup ? this.embed(link, link.label) : this.noteLink(link, link.label);
    };
    rules.math = (tokens, at) => {
      const { markup = "", content = "" } = tokens[at] ?? {};
      const tex = this.escape(content);
      return `<span class="math${markup === "$$" ? " display" : ""}">${markup}${tex}${markup}</span>`;
    };
    rules.footnote = (tokens, at) => {
      const number = tokens[at]?.content;
      const link = `role="link" tabindex="0" aria-label="Footnote ${number}" data-to-footnote="${number}"`;
      return `<sup><a ${link}>[${number}]</a></sup>`;
    };
  }

  /** Takes what holds for every block of a note. */
  define({ definitions, footnotes }: Layout): void {
    const env: Env = {};
    this.parser.parse(definitions, env);
    this.references = env.references;
    this.footnotes = new Map(footnotes.map(({ key, number }) => [key, number]));
  }

  render({ kind, source, lead, footnotes }: PreviewBlock): string {
    if (kind === "frontmatter") return this.properties(source);
    return footnotes ? this.footnoteList(footnotes) : this.html(`${lead}${source}`, lead.split("\n").length - 1);
  }

  /** A whole note or excerpt at once. */
  renderAll(layout: Layout): string {
    this.define(layout);
    return layout.blocks.map((block) => this.render(block)).join("");
  }

  private html(source: string, leadLines?: number): string {
    const env = { references: { ...this.references }, footnotes: this.footnotes, leadLines };
    return this.parser.render(`${source}\n`, env).replaceAll(MATH_LINE, "");
  }

  private footnoteList(footnotes: Footnote[]): string {
    const items = footnotes.map(({ number, source, usedAt }) => {
      const link = `role="link" tabindex="0" aria-label="Back from footnote ${number}" data-from-footnote="${number}"`;
      const back = usedAt ? ` <a ${link}>↩\uFE0E</a>` : "";
      return `<li tabindex="-1" data-footnote="${number}">${this.html(source).replace(/(?:<\/p>\n)?$/, `${back}$&`)}</li>`;
    });
    return `<ol class="footnotes" start="${footnotes[0]?.number}">${items.join("")}</ol>`;
  }

  private properties(source: string): string {
    const rows = readProperties(source).map(({ name, values, list, line }) => {
      const shown = values.map((value) => this.parser.renderInline(value));
      const cell = list ? shown.map((value) => `<span class="chip">${value}</span>`).join(" ") : shown.join("<br>");
      return `<tr data-line="${line}"><th>${this.escape(name)}</th><td>${cell}</td></tr>`;
    });
    return rows.length > 0 ? `<table class="properties"><tbody>${rows.join("")}</tbody></table>` : "";
  }

  private linkOpening(url: string, kind = "external"): string {
    if (isRelative(url)) return this.noteLinkOpening(markdownTarget(url));
    if (!isExternal(url)) return "<a>";
    const href = this.escape(url);
    return `<a class="${kind}" href="${href}" title="${href}" target="_blank" rel="noopener noreferrer">`;
  }

  private noteLinkOpening(link: Target): string {
    return `<a role="link" tabindex="0" ${this.attributes(link)}>`;
  }

  private noteLink(link: Target, label: string): string {
    const words = label || [link.target, link.anchor].filter(Boolean).join(" › ");
    return `${this.noteLinkOpening(link)}${this.escape(words)}</a>`;
  }

  /** Anything but an image is a link until its content has come. */
  private embed(link: Target, words: string): string {
    if (!IMAGE_NAME.test(link.target))
      return `<span class="embed">${this.noteLink(link, words.replace(WIDTH, ""))}</span>`;
    const width = WIDTH.exec(words)?.[1];
    const alt = this.escape(words.replace(WIDTH, "") || link.target);
    return `<img alt="${alt}" ${this.attributes(link)}${width ? ` width="${width}"` : ""}>`;
  }

  private attributes({ style, target, anchor }: Target): string {
    return `data-style="${style}" data-target="${this.escape(target)}" data-anchor="${this.escape(anchor)}"`;
  }
}
