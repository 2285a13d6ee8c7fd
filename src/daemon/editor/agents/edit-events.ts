/** Turns what the person does in one document into events. Where no agent would hear them, nothing is parsed. */
import type { ChangeSet } from "@codemirror/state";
import type { Logger } from "pino";
import type { LiveDocument } from "../documents/live-document.ts";
import type { Agents } from "./agents.ts";
import type { DirtySections } from "./dirty-sections.ts";

/** Keystrokes this close together share one look at the sections. */
const BURST_MS = 150;
const CURSOR_MS = 1000;
/** A single change of this many characters is a paste, a cut or a large undo. */
const BULK_CHARACTERS = 200;
const MAX_LISTED = 100;

export class EditEvents {
  private readonly document: LiveDocument;
  private readonly parts: { agents: Agents; dirty: DirtySections; log: Logger };
  private headings: Map<string, string | null> | undefined;
  private touched: { from: number; to: number; at: number; bulk: boolean }[] = [];
  private burst: NodeJS.Timeout | undefined;
  private cursorPause: NodeJS.Timeout | undefined;
  private pendingCaret: (() => number | undefined) | undefined;
  private caretSection: string | null | undefined;

  constructor(document: LiveDocument, parts: EditEvents["parts"]) {
    this.document = document;
    this.parts = parts;
    this.accept();
  }

  changed(changes: ChangeSet, byAgent: boolean): void {
    for (const range of this.touched) {
      range.from = changes.mapPos(Math.min(range.from, changes.length), -1);
      range.to = changes.mapPos(Math.min(range.to, changes.length), 1);
    }
    if (byAgent) return;
    let size = 0;
    changes.iterChangedRanges((fromA, toA, from, to) => {
      size += toA - fromA + to - from;
    });
    changes.iterChangedRanges((_fromA, _toA, from, to) => {
      this.touched.push({ from, to, at: Date.now(), bulk: size >= BULK_CHARACTERS });
    });
    this.burst ??= this.later(() => this.report(), BURST_MS);
  }

  /** Raises the events that are due. */
  report(): void {
    const { document, headings: before, touched } = this;
    const { agents, dirty } = this.parts;
    clearTimeout(this.burst);
    this.burst = undefined;
    this.touched = [];
    if (before && touched.length === 0) return;
    this.accept();
    if (!this.headings) return;
    const info = document.info();
    const affected: string[] = [];
    for (const { id, from, to } of document.sections.all()) {
      const ranges = touched.filter((range) => range.from <= to && range.to >= from);
      const latest = ranges.at(-1);
      if (latest) dirty.edited(document.id, id, latest.at);
      if (ranges.some(({ bulk }) => bulk)) affected.push(id);
    }
    const differing = [...(before ?? [])].filter(([id, heading]) => this.headings?.get(id) !== heading);
    for (const [section_id, heading] of differing.slice(0, MAX_LISTED)) {
      const now = this.headings.get(section_id);
      if (now === undefined) agents.raise(info, "section_deleted", { section_id, heading });
      else agents.raise(info, "section_renamed", { section_id, old_heading: heading, new_heading: now });
    }
    if (touched.some(({ bulk }) => bulk)) {
      agents.raise(info, "document_changed", { change_type: "edit", sections_affected: affected.slice(0, MAX_LISTED) });
    }
  }

  /** Takes the sections as they are now for the ones to compare with. */
  accept(): void {
    const sections = this.isHeard() ? this.document.sections.all() : undefined;
    this.headings = sections && new Map(sections.map(({ id, heading }) => [id, heading]));
  }

  /** The first move into another section is told at once, and then the latest as each second ends. */
  caretMoved(caret: () => number | undefined): void {
    this.pendingCaret = caret;
    if (!this.cursorPause) this.reportCaret();
  }

  close(): void {
    clearTimeout(this.burst);
    clearTimeout(this.cursorPause);
  }

  private reportCaret(): void {
    const offset = this.pendingCaret?.();
    this.pendingCaret = this.cursorPause = undefined;
    if (offset === undefined || !this.isHeard()) return;
    const section_id = this.document.sections.at(offset)?.id ?? null;
    const moved = section_id !== this.caretSection;
    this.cursorPause = this.later(() => this.reportCaret(), moved ? CURSOR_MS : BURST_MS);
    if (!moved) return;
    this.caretSection = section_id;
    const { number, from } = this.document.text.lineAt(offset);
    this.parts.agents.raise(this.document.info(), "cursor_moved", {
      section_id,
      line: number,
      column: offset - from + 1,
    });
  }

  private isHeard(): boolean {
    return this.parts.agents.audience(this.document.info()).length > 0;
  }

  private later(work: () => void, ms: number): NodeJS.Timeout {
    return setTimeout(() => {
      try {
        work();
      } catch (error) {
        this.parts.log.warn({ err: error }, "the editor's events cannot be recorded");
      }
    }, ms);
  }
}
