/** Shows embedded notes and bases, and keeps them as current as the vault. */

import { Text } from "@codemirror/state";
import { errorMessage } from "../../../common/errors.ts";
import type { BaseRequest } from "../../../common/protocol/editor.ts";
import type { Table } from "../../../common/protocol/select.ts";
import type { PageContext } from "../context.ts";
import { element } from "../ui/dom.ts";
import { type BaseChoice, baseTable, FIRST_ROWS } from "./base-table.ts";
import { layOut, layOutPart } from "./blocks.ts";
import { excerpt } from "./excerpt.ts";
import type { Folds } from "./folds.ts";
import { embeddedIn, targetOf } from "./links.ts";
import { Markdown } from "./markdown.ts";
import { toFragment } from "./sanitize.ts";
import { problem } from "./sources.ts";
import type { Target } from "./targets.ts";

const CHECK_MS = 2000;
const MAX_DEPTH = 5;
const MAX_CHARACTERS = 100_000;
/** Embeds multiply as they nest. Each in the document gets this allowance, and divides what it leaves among those within. */
const ALLOWANCE = { embeds: 200, characters: 500_000 };

/** Where an embed stands. */
interface Nesting {
  /** The notes and parts of notes around it, from the document inwards. */
  around: string[];
  allowance: typeof ALLOWANCE;
}

interface EmbeddedFile {
  path: string;
  /** Undefined for a file that is no note. */
  text: Text | undefined;
}

interface Content {
  /** An embed is left as it is while this stays the same. */
  key: string;
  draw(): HTMLElement | undefined;
}

interface Shown {
  holder: HTMLElement;
  read(): Promise<Content>;
  key?: string;
  body?: HTMLElement | undefined;
  /** Counts the readings, so that a slow one cannot overwrite a later one. */
  readings: number;
  /** It shows a part of the document itself. */
  own?: boolean;
  choice?: BaseChoice;
}

const failure = (text: string): Content => ({ key: text, draw: () => problem(text) });

function asLines(file: { path: string; text?: string | undefined } | null): EmbeddedFile | null {
  return file && { path: file.path, text: file.text === undefined ? undefined : Text.of(file.text.split(/\r\n?|\n/)) };
}

export class Embeds {
  private readonly host: PageContext;
  private readonly pane: HTMLElement;
  private readonly folds: Folds;
  private readonly complete: (rendered: HTMLElement) => void;
  private readonly markdown = new Markdown();
  private readonly shown = new WeakMap<Element, Shown>();
  /** A block is rendered again after each edit, and its embeds must neither flicker nor travel again. */
  private readonly files = new Map<string, Promise<EmbeddedFile | null>>();
  private readonly tables = new Map<string, Promise<Table>>();
  private vaultVersion: number | undefined;

  /** `complete` finishes rendered Markdown: its links, images, formulas, diagrams and code. */
  constructor(host: PageContext, pane: HTMLElement, folds: Folds, complete: (rendered: HTMLElement) => void) {
    this.host = host;
    this.pane = pane;
    this.folds = folds;
    this.complete = complete;
    setInterval(() => this.followVault(), CHECK_MS);
  }

  fill(rendered: HTMLElement, nesting?: Nesting): void {
    for (const code of rendered.querySelectorAll<HTMLElement>("pre > code.language-base")) {
      const holder = element("div", { className: "embed" });
      Object.assign(holder.dataset, code.dataset, { base: code.textContent });
      code.parentElement?.replaceWith(holder);
    }
    const holders = [...rendered.querySelectorAll<HTMLElement>(".embed")].slice(0, nesting?.allowance.embeds);
    const share = nesting && {
      around: nesting.around,
      allowance: {
        embeds: Math.floor(nesting.allowance.embeds / holders.length) - 1,
        characters: Math.floor(nesting.allowance.characters / holders.length),
      },
    };
    for (const holder of holders) {
      const link = holder.querySelector("a");
      const read = () =>
        link ? this.read(shown, targetOf(link), share) : this.readBase(shown, { baseText: holder.dataset.base }, "");
      const shown: Shown = { holder, read, readings: 0 };
      this.shown.set(holder, shown);
      void this.update(holder);
    }
  }

  forget(): void {
    this.files.clear();
    this.tables.clear();
  }

  /** Call it after an edit. */
  followOwnText(): void {
    for (const holder of this.pane.querySelectorAll(".embed"))
      if (this.shown.get(holder)?.own) void this.update(holder);
  }

  private async followVault(): Promise<void> {
    if (document.hidden || this.pane.clientWidth === 0 || !this.pane.querySelector(".embed")) return;
    const version = await this.host.connection.request("vaultVersion", {}).catch(() => undefined);
    const changed = version !== undefined && version !== this.vaultVersion;
    this.vaultVersion = version;
    if (!changed) return;
    this.forget();
    for (const holder of this.pane.querySelectorAll(".embed")) void this.update(holder);
  }

  private async update(holder: Element): Promise<void> {
    const shown = this.shown.get(holder);
    if (!shown) return;
    const reading = ++shown.readings;
    const { key, draw } = await shown.read().catch((error) => failure(errorMessage(error)));
    if (reading !== shown.readings || key === shown.key || !holder.isConnected) return;
    if (shown.body) this.folds.remember([shown.body]);
    shown.body?.remove();
    shown.key = key;
    shown.body = draw();
    if (!shown.body) return;
    holder.append(shown.body);
    this.folds.restore(shown.body);
  }

  private fileAt({ target, style, from }: Target): Promise<EmbeddedFile | null> {
    const link = { document: this.host.info()?.id ?? "", target, style, from };
    const key = JSON.stringify(link);
    const file = this.files.get(key) ?? this.host.connection.request("embed", link).then(asLines);
    this.files.set(key, file);
    return file;
  }

  private async readBase(shown: Shown, base: Pick<BaseRequest, "base" | "baseText">, view: string): Promise<Content> {
    const { holder, choice = { view, limit: FIRST_ROWS } } = shown;
    const request = { document: this.host.info()?.id ?? "", from: embeddedIn(holder), ...base, ...choice };
    const key = JSON.stringify(request);
    const asked = this.tables.get(key) ?? this.host.connection.request("base", request);
    this.tables.set(key, asked);
    const table = await asked;
    // The index grows without a change to the vault, so the next check has to ask again.
    if (table.partial) this.vaultVersion = undefined;
    const choose = async (chosen: BaseChoice) => {
      shown.choice = chosen;
      await this.update(holder);
      holder
        .querySelector<HTMLElement>(chosen.view === choice.view ? "table" : "select")
        ?.focus({ preventScroll: true });
    };
    const draw = () => {
      const body = baseTable(table, choice, choose);
      for (const cell of body.querySelectorAll<HTMLElement>("td:has(img)")) this.complete(cell);
      return body;
    };
    return { key: JSON.stringify(table), draw };
  }

  private async read(shown: Shown, link: Target, nesting: Nesting | undefined): Promise<Content> {
    const info = this.host.info();
    const ownPath = (info?.kind === "vault" && info.path) || "";
    const file = link.target || link.from ? await this.fileAt(link) : { path: ownPath, text: Text.empty };
    if (!file) return failure(`“${link.target}” was not found.`);
    const { path } = file;
    if (/\.base$/i.test(path)) return this.readBase(shown, { base: path }, link.anchor);
    if (file.text === undefined) return { key: path, draw: () => undefined };

    const around = nesting?.around ?? [`${ownPath}#`];
    const place = `${path}#${link.anchor}`;
    if (around.includes(place)) return failure("This embed would contain itself, so it is not shown.");
    if (around.length > MAX_DEPTH) return failure(`Embeds are shown only ${MAX_DEPTH} deep.`);
    shown.own = path === ownPath;
    const note = shown.own ? this.host.view.state.doc : file.text;
    const source = excerpt(note, link.anchor);
    if (source === undefined) return failure(`The note has no “${link.anchor}”.`);
    const whole = link.anchor ? layOut(note) : undefined;

    const draw = () => {
      const { embeds, characters } = nesting?.allowance ?? ALLOWANCE;
      const room = Math.min(characters, MAX_CHARACTERS);
      const fitting = source.length > room ? source.slice(0, Math.max(0, source.lastIndexOf("\n", room))) : source;
      const html = this.markdown.renderAll(layOutPart(Text.of(fitting.split("\n")), whole));
      const body = element("div", { className: "embedded" }, toFragment(html));
      if (path) body.dataset.from = path;
      // The lines are another note's, so a click here must neither place the caret by them nor tick a task.
      for (const inner of body.querySelectorAll("[data-line]")) inner.removeAttribute("data-line");
      for (const checkbox of body.querySelectorAll("input")) checkbox.disabled = true;
      if (fitting !== source) body.append(problem("The rest is too long to embed. Follow the link to read it."));
      this.complete(body);
      this.fill(body, { around: [...around, place], allowance: { embeds, characters: characters - fitting.length } });
      return body;
    };
    const borrowed = whole && [whole.definitions, whole.footnotes.map((footnote) => footnote.source)];
    return { key: JSON.stringify([path, source, borrowed]), draw };
  }
}
