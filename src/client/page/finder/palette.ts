/** Quick open and search, in one dialog that the keyboard drives. */
import { errorMessage } from "../../../common/errors.ts";
import "./finder.css";
import type { PageContext } from "../context.ts";
import type { Place } from "../editor/navigation.ts";
import { element } from "../ui/dom.ts";
import { type Choice, noteChoices, searchChoices } from "./choices.ts";

type Mode = "notes" | "search";
type Chosen = Pick<Choice, "open" | "line">;

const MODES = {
  notes: { placeholder: "Open or create a note…", other: "search the text", choices: noteChoices, delay: 30 },
  search: { placeholder: "Search the vault…", other: "find by name", choices: searchChoices, delay: 120 },
};

function marked(className: string, text: string, query: string): HTMLElement {
  const words = query.match(/[\p{L}\p{N}]+/gu);
  const pieces = words ? text.split(new RegExp(`(${words.join("|")})`, "iu")) : [text];
  return element(
    "span",
    { className },
    ...pieces.map((piece, at) => (at % 2 === 1 ? element("mark", {}, piece) : piece)),
  );
}

class Palette {
  private readonly host: PageContext;
  private readonly dialog = element("dialog", { className: "palette", ariaLabel: "Find a note" });
  private readonly input = element("input", {
    role: "combobox",
    ariaExpanded: "true",
    spellcheck: false,
    maxLength: 500,
  });
  private readonly list = element("div", {
    className: "palette-list",
    id: "palette-list",
    role: "listbox",
    ariaLabel: "Results",
  });
  private readonly status = element("p", { className: "palette-status", role: "status" });
  private mode: Mode = "notes";
  private choices: Choice[] = [];
  private selected = 0;
  /** The scratch document whose deletion waits for a second press. */
  private doomed: Choice | undefined;
  /** Settles once the list answers the latest query. */
  private listed: Promise<void> = Promise.resolve();
  private queries = 0;
  /** The latest query that the list answers. */
  private answered = 0;

  constructor(host: PageContext) {
    this.host = host;
    const { dialog, input, list, status } = this;
    input.setAttribute("aria-controls", "palette-list");
    dialog.append(input, list, status);
    document.body.append(dialog);
    input.addEventListener("input", () => this.refresh(MODES[this.mode].delay));
    input.addEventListener("keydown", (event) => {
      if (!event.isComposing && this.press(event)) event.preventDefault();
    });
    list.addEventListener("mousedown", (event) => event.preventDefault());
    dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  }

  open(mode: Mode, query = ""): void {
    this.mode = mode;
    this.input.placeholder = this.input.ariaLabel = MODES[mode].placeholder;
    if (!this.dialog.open) {
      this.input.value = query;
      this.dialog.showModal();
    }
    this.draw([], "");
    this.refresh(0);
  }

  private press({ key, shiftKey }: KeyboardEvent): boolean {
    const path = this.input.value.trim();
    const choice = this.choices[this.selected];
    if (key === "ArrowDown") this.select(this.selected + 1);
    else if (key === "ArrowUp") this.select(Math.max(0, this.selected) - 1);
    else if (key === "Tab") this.open(this.mode === "notes" ? "search" : "notes");
    else if (key === "Delete" && shiftKey && choice?.remove) this.remove(this.selected);
    else if (key !== "Enter") return false;
    else if (shiftKey && path && this.mode === "notes") {
      this.choose({ open: () => this.host.connection.request("openNote", { path, create: true }) });
    } else if (this.answered !== this.queries) this.choose(this.listed.then(() => this.choices[this.selected]));
    else if (choice) this.choose(choice);
    else this.say(this.nothingFound, true);
    return true;
  }

  private refresh(delay: number): void {
    const turn = ++this.queries;
    const query = this.input.value.trim();
    const list = async () => {
      await new Promise((resolve) => setTimeout(resolve, delay));
      if (turn !== this.queries) return;
      const choices = await MODES[this.mode].choices(this.host, query);
      if (turn !== this.queries) return;
      this.answered = turn;
      this.draw(choices, query);
    };
    this.listed = list().catch((error) => {
      if (turn !== this.queries) return;
      this.draw([], "");
      this.fail(error);
    });
  }

  private draw(choices: Choice[], query: string): void {
    this.choices = choices;
    this.list.replaceChildren(...choices.map((choice, at) => this.row(choice, at, query)));
    const keys = `↑↓ to move · Enter to open · Tab to ${MODES[this.mode].other} · Esc to close`;
    const found = choices.some(({ creates }) => !creates);
    this.say(query && !found ? this.nothingFound : keys, false);
    this.select(found ? 0 : undefined);
  }

  private row(choice: Choice, at: number, query: string): HTMLElement {
    const row = element("div", { className: "palette-row", id: `palette-${at}`, role: "option" });
    row.append(
      marked("palette-title", choice.title, query),
      element("span", { className: "palette-detail" }, choice.detail),
    );
    if (choice.excerpt) row.append(marked("palette-excerpt", choice.excerpt, query));
    if (choice.remove) row.append(element("span", { className: "palette-delete", title: "Shift+Delete" }, "Delete"));
    row.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.matches(".palette-delete")) this.remove(at);
      else this.choose(choice);
    });
    return row;
  }

  private get nothingFound(): string {
    return this.mode === "notes" ? "No note has this name. Shift+Enter creates it." : "No note has these words.";
  }

  private select(index: number | undefined): void {
    const rows = [...this.list.children];
    this.selected = index !== undefined && rows.length > 0 ? (index + rows.length) % rows.length : -1;
    this.doomed = undefined;
    for (const [at, row] of rows.entries()) row.ariaSelected = String(at === this.selected);
    this.input.setAttribute("aria-activedescendant", rows[this.selected]?.id ?? "");
    rows[this.selected]?.scrollIntoView({ block: "nearest" });
  }

  /** The dialog closes at once, so that the next keys go to the note. It comes back if nothing opens. */
  private choose(chosen: Chosen | Promise<Chosen | undefined>): void {
    const query = this.input.value;
    const place: Place = {};
    const opening = Promise.resolve(chosen).then((choice) => {
      if (!choice) throw new Error(this.nothingFound);
      if (choice.line) place.line = choice.line;
      return choice.open();
    });
    this.dialog.close();
    this.host.show(opening, this.mode === "search" ? place : undefined).catch(async (error) => {
      this.open(this.mode, query);
      await this.listed;
      this.fail(error);
    });
  }

  private remove(at: number): void {
    const choice = this.choices[at];
    if (choice && choice !== this.doomed) {
      this.select(at);
      this.doomed = choice;
      this.say(`Delete “${choice.title}” and its snapshots for good? Do the same again to confirm.`, true);
      return;
    }
    choice?.remove?.().then(
      () => this.refresh(0),
      (error) => this.fail(error),
    );
  }

  private fail(error: unknown): void {
    this.say(errorMessage(error), true);
  }

  private say(text: string, alarming: boolean): void {
    this.status.textContent = text;
    this.status.classList.toggle("alarming", alarming);
  }
}

export function createPalette(host: PageContext): { open(mode: Mode): void } {
  return new Palette(host);
}
