/** Counts changes by topic, so that a page can wait for the next one and load only what it touched. */
import { isDeepStrictEqual } from "node:util";
import type { Revisions, Topic } from "../../common/protocol/memory.ts";
import type { Conversations } from "../conversations/conversations.ts";
import type { Recalled } from "../conversations/recalled.ts";
import { isLessonsFile } from "../vault/paths.ts";
import type { Vault } from "../vault/vault.ts";
import type { Activity } from "../vault/versions/activity.ts";
import { isNote } from "../vault/walk.ts";
import type { Review } from "./review.ts";

/** A tab that was closed while it waited is let go after this time. */
const LONGEST_WAIT_MS = 20_000;

export class RevisionWatch {
  private readonly revisions: Revisions;
  private readonly waiting = new Set<() => void>();
  private readonly stops: (() => void)[];
  private closed = false;

  constructor(parts: {
    vault: Vault;
    activity: Activity;
    conversations: Conversations;
    recalled: Recalled;
    review: Review;
  }) {
    // Counting from the clock makes a tab load everything again after a restart.
    const start = Date.now();
    this.revisions = { lessons: start, conversations: start, activity: start, recalled: start };
    this.stops = [
      parts.vault.changes.listen(({ path }) => {
        // What is no note may be a folder with lessons in it.
        if (isLessonsFile(path) || !isNote(path)) this.raise("lessons");
      }),
      parts.activity.onChange(() => this.raise("activity")),
      parts.conversations.onChange(() => this.raise("conversations")),
      // A forgotten conversation leaves the list only after its listeners have been told.
      parts.conversations.onForgotten(() => void parts.conversations.settled().then(() => this.raise("conversations"))),
      parts.recalled.onChange(() => this.raise("recalled")),
      parts.review.onChange(() => this.raise("lessons")),
    ];
  }

  async after(seen: Revisions | undefined): Promise<Revisions> {
    if (!this.closed && isDeepStrictEqual(seen, this.revisions)) {
      await new Promise<void>((resolve) => {
        const wake = () => {
          clearTimeout(timer);
          this.waiting.delete(wake);
          resolve();
        };
        const timer = setTimeout(wake, LONGEST_WAIT_MS);
        this.waiting.add(wake);
      });
    }
    return { ...this.revisions };
  }

  close(): void {
    this.closed = true;
    for (const end of [...this.stops, ...this.waiting]) end();
  }

  private raise(topic: Topic): void {
    this.revisions[topic]++;
    for (const wake of this.waiting) wake();
  }
}
