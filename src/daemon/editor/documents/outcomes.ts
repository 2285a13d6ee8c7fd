/** What became of suggestions. Each outcome is stored with the decision itself, and waits until an agent has taken it. */

import { DAY_MS } from "../../../common/time.ts";
import { startOf } from "../../../common/wording.ts";
import type { EditorDatabase } from "./database.ts";
import type { OpenReview } from "./reviews.ts";

export interface Outcome {
  /** The suggestion's. */
  id: string;
  document: string;
  agent: string;
  author: string;
  accepted: 0 | 1;
  /** The beginnings of the words that it would remove and add. */
  old: string;
  new: string;
  at: number;
}

const KEPT_MS = 14 * DAY_MS;
const QUOTED_CHARACTERS = 200;

const quoted = (pieces: string[]) => startOf(pieces.filter(Boolean).join(" … "), QUOTED_CHARACTERS);

export class Outcomes {
  constructor(private readonly database: EditorDatabase) {}

  add(document: string, { id, agent = "", author, parts }: OpenReview, accepted: boolean): Outcome {
    const words = { old: quoted(parts.map(({ text }) => text)), new: quoted(parts.map(({ other }) => other)) };
    const outcome: Outcome = { id, document, agent, author, accepted: accepted ? 1 : 0, ...words, at: Date.now() };
    this.database.run("DELETE FROM outcomes WHERE at < ?", Date.now() - KEPT_MS);
    this.database.run(
      "INSERT INTO outcomes VALUES (@id, @document, @agent, @author, @accepted, @old, @new, @at)",
      outcome,
    );
    return outcome;
  }

  /** Oldest first. */
  byAuthor(author: string): Outcome[] {
    return this.database.all("SELECT * FROM outcomes WHERE author = ? ORDER BY rowid", author);
  }

  forget(ids: readonly string[]): void {
    if (ids.length === 0) return;
    this.database.run("DELETE FROM outcomes WHERE id IN (SELECT value FROM json_each(?))", JSON.stringify(ids));
  }
}
