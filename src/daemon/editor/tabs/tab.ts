import type { DaemonMessage, WireUpdate } from "../../../common/protocol/editor.ts";
import type { Access } from "../../vault/access.ts";
import { infoFor } from "../access.ts";
import type { LiveDocument } from "../documents/live-document.ts";

/** One page that is connected, and the person's place in it. */
export class Tab {
  readonly send: (message: DaemonMessage) => void;
  readonly access: Access;
  document: LiveDocument | undefined;
  /** In the text at `version`. */
  selection: { version: number; anchor: number; head: number } | undefined;
  typedAt = Date.now();
  /** What it calls itself in its updates to the document. */
  clientID: string | undefined;
  private reviewsTold = new Set<string>();
  /** The version up to which it has been sent updates. */
  private sent = 0;

  constructor(send: Tab["send"], access: Access) {
    this.send = send;
    this.access = access;
  }

  /** Sends the updates since `version`, or else the whole text. */
  show(document: LiveDocument, version: number | undefined): void {
    if (this.document !== document) this.selection = undefined;
    this.document = document;
    this.sent = document.version;
    this.reviewsTold.clear();
    const info = infoFor(this.access, document.info());
    const updates = version === undefined ? undefined : document.since(version);
    if (version === undefined || !updates) {
      this.send({ type: "document", info, version: document.version, text: document.text.toString() });
      return;
    }
    this.send({ type: "updates", document: document.id, version, updates });
    this.send({ type: "info", info });
  }

  update(document: string, version: number, all: WireUpdate[]): void {
    const from = Math.max(version, this.sent);
    const updates = all.slice(from - version);
    if (updates.length === 0) return;
    this.sent = from + updates.length;
    this.send({ type: "updates", document, version: from, updates });
  }

  /** The page moves each review along with the text, so it is sent once. */
  tellReviews({ id: document, version, reviews }: LiveDocument): void {
    const added = reviews
      .filter(({ id }) => !this.reviewsTold.has(id))
      .map(({ id, kind, author, reason, parts }) => ({ id, kind, author, reason, parts }));
    this.reviewsTold = new Set(reviews.map(({ id }) => id));
    this.send({ type: "reviews", document, version, ids: [...this.reviewsTold], added });
  }

  /** The selection in the current text. */
  caret(): { anchor: number; head: number } {
    const { document, selection } = this;
    if (!document || !selection) return { anchor: 0, head: 0 };
    const now = (offset: number) => offsetNow(document, selection.version, offset);
    return { anchor: now(selection.anchor), head: now(selection.head) };
  }
}

/** A tab may name a place in text that it has not pushed yet, or at a version that is forgotten. */
export function offsetNow(document: LiveDocument, version: number, offset: number): number {
  return Math.min(document.mapFrom(version, offset) ?? offset, document.text.length);
}
