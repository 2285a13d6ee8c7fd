/** What stops a pass, and how the user is asked about it. */
import { createHash } from "node:crypto";
import type { SharePause } from "../../../common/protocol/daemon.ts";
import type { Head } from "../../notebook/remote/remote.ts";
import type { FolderScan } from "../local-folder.ts";
import type { PauseQuestion } from "../records.ts";

export type PauseChoice = "restore" | "accept";
export type NoteAtStake = SharePause["notes"][number];

/** The vault's folder and the notebook, as last read. An answer that publishes moves `head` on. */
export interface Sides {
  scan: FolderScan;
  head: Head;
}

/** Ends a pass. Without a question, the cause goes away by itself. */
export class Pause extends Error {
  constructor(
    message: string,
    readonly question: PauseQuestion | null = null,
  ) {
    super(message);
  }
}

/**
 * A state that may be an accident. To restore is to make that state the baseline of the notes at stake: the other side
 * is then the one that changed, and the ordinary merge brings its text across.
 */
export interface Finding {
  reason: SharePause["reason"];
  text: string;
  notes: NoteAtStake[];
  restore(): void | Promise<void>;
  accept(): void | Promise<void>;
}

const FOR_THE_VAULT = {
  restore:
    "These notes get the team's text back, with what was added here since. What they hold now stays in their history.",
  accept: "The team gets these notes as they are here. The text that this takes away stays in their history.",
};

const FOR_THE_NOTEBOOK = {
  restore:
    "The team gets these notes back from this vault. What the store holds now is merged, or stays in their history.",
  accept:
    "This vault gets these notes as the store has them, so missing ones are deleted. Their text stays in their history.",
};

const ABOUT = {
  "vault-went-back": "local",
  "lost-in-vault": "local",
  "lost-in-notebook": "remote",
  "store-went-back": "store",
} as const;

export function questionOf({ reason, text, notes: unsorted }: Finding): PauseQuestion & { pause: SharePause } {
  const about = ABOUT[reason];
  const notes = unsorted.map(({ path, change }) => ({ path, change })).sort((a, b) => (a.path < b.path ? -1 : 1));
  const id = createHash("sha256")
    .update(JSON.stringify([reason, notes]))
    .digest("hex")
    .slice(0, 16);
  return { about, text, pause: { id, reason, notes, answers: about === "local" ? FOR_THE_VAULT : FOR_THE_NOTEBOOK } };
}
