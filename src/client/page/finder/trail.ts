/** Moves between documents, and keeps the browser's history of them, so that Back, Forward and a reload return to the place. */
import type { PageContext } from "../context.ts";
import type { Place, Places } from "../editor/navigation.ts";
import { TypeAhead } from "../editor/type-ahead.ts";
import { toastFailure } from "../ui/dom.ts";

/** What an entry of the browser's history holds. Its place is in the tab's storage, which can be written as the entry is left. */
interface Entry {
  key: string;
  document: string;
}

type Wanted = { id: string } | Promise<{ id: string }>;

function currentEntry(): Entry | undefined {
  const { key, document } = history.state ?? {};
  return typeof key === "string" && typeof document === "string" ? { key, document } : undefined;
}

function storedPlace(key: string): Place | undefined {
  const { offset, top } = JSON.parse(sessionStorage.getItem(`place ${key}`) ?? "{}");
  return typeof offset === "number" && typeof top === "number" ? { offset, top } : undefined;
}

export class Trail {
  private readonly typeAhead: TypeAhead;
  private shown: Entry | undefined;
  private moves = 0;

  /** `open` resolves to whether the view shows the document. */
  constructor(
    private readonly host: PageContext,
    private readonly places: Places,
    private readonly open: (id: string) => Promise<boolean>,
  ) {
    this.typeAhead = new TypeAhead(host.view);
    addEventListener("pagehide", () => this.storePlace());
    addEventListener("popstate", () => {
      const entry = currentEntry();
      if (entry) this.revisit(entry).catch(toastFailure);
    });
  }

  /** Shows what the link names, or else what the tab showed before a reload, or else what was last in front. */
  async begin({ document, note }: Record<string, string>): Promise<void> {
    const { connection } = this.host;
    const entry = currentEntry();
    if (document) await this.go({ id: document });
    else if (note) await this.go(connection.request("openNote", { path: note })).catch(toastFailure);
    else if (entry) await this.revisit(entry);
    if (!this.host.info()) await this.go(connection.request("openDefault", {}));
  }

  /** Without a place, a document that was shown before opens where it was left. */
  go(wanted: Wanted, place?: Place): Promise<void> {
    return this.move(wanted, (document) => {
      const stays = document === this.shown?.document && !place;
      const entry = stays && this.shown ? this.shown : { key: crypto.randomUUID(), document };
      if (this.shown && !stays) history.pushState(entry, "");
      else history.replaceState(entry, "");
      return { entry, place: place ?? storedPlace(document) };
    });
  }

  private revisit(entry: Entry): Promise<void> {
    return this.move({ id: entry.document }, () => ({ entry, place: storedPlace(entry.key) }));
  }

  private async move(
    wanted: Wanted,
    arrive: (document: string) => { entry: Entry; place: Place | undefined },
  ): Promise<void> {
    const move = ++this.moves;
    let arrived = false;
    this.storePlace();
    this.typeAhead.hold();
    try {
      const { id } = await wanted;
      if (move !== this.moves || !(await this.open(id)) || move !== this.moves) return;
      const { entry, place } = arrive(id);
      this.shown = entry;
      this.places.go(place ?? { offset: 0, top: 1 });
      arrived = true;
    } finally {
      if (move === this.moves) {
        this.typeAhead.release(arrived);
        this.places.focus();
      }
    }
  }

  private storePlace(): void {
    const { shown } = this;
    if (!shown || shown.document !== this.host.info()?.id) return;
    const place = JSON.stringify(this.places.now());
    for (const key of [shown.key, shown.document]) sessionStorage.setItem(`place ${key}`, place);
  }
}
