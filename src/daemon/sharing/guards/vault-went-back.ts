/** Asks about the notes that may have gone back in time, or that were lost in numbers. */
import { counted } from "../../../common/wording.ts";
import { inSlices } from "../../async/slices.ts";
import type { FolderParts } from "../parts.ts";
import type { LocalChange } from "../records.ts";
import { RemoteHistory } from "../remote-history.ts";
import { bringBackLosses, lossesIn } from "./mass-deletion.ts";
import type { Finding, NoteAtStake, Sides } from "./pause.ts";

/** Puts texts that an answer takes out of a note into its history, where the writer will not. */
export function keepInHistory({ writer }: FolderParts, texts: readonly LocalChange[], subject: string): Promise<void> {
  return inSlices(texts, ({ path, text }) => text && writer.changeLog.keep({ path, text, author: "", subject }));
}

function keepBaselines(parts: FolderParts, paths: readonly string[]): Promise<void> {
  const texts = paths.map((path) => ({ path, text: parts.database.baseText(path) ?? null }));
  return keepInHistory(parts, texts, "the shared text before the vault went back");
}

/** Clears the suspects that the notebook agrees with, and looks for pulled notes in its history. */
async function compareWithNotebook(parts: FolderParts, { scan, head }: Sides, signal: AbortSignal): Promise<void> {
  const { database, notebook } = parts;
  const suspects = database.suspects();
  const agreed = suspects.filter(({ path }) => scan.readings.get(path)?.id === head.tree.get(path));
  const pulled = suspects.filter((suspect) => suspect.change === "pulled" && !agreed.includes(suspect));
  const absent = pulled.filter(({ path }) => head.tree.get(path) === undefined);
  const history = absent.length > 0 ? await RemoteHistory.read(notebook.remote, Infinity, signal) : undefined;
  const dropped = absent.filter(({ path, text }) => text !== null && history?.everHad(path, text));
  // The baseline moves at once. If it stayed while other notes hold the pause, it would later make this state an edit.
  const common = agreed.map(({ path }) => {
    const reading = scan.readings.get(path);
    return { path, text: reading ? (reading.text ?? database.baseText(path) ?? "") : null };
  });
  await keepBaselines(
    parts,
    agreed.flatMap(({ path, change }) => (change === "pulled" ? [] : path)),
  );
  database.advance(common);
  database.clearSuspects([...agreed, ...pulled].map(({ path }) => path));
  database.addSuspects(dropped.map((suspect) => ({ ...suspect, change: "earlier" })));
}

export async function vaultWentBack(
  parts: FolderParts,
  sides: Sides,
  signal: AbortSignal,
): Promise<Finding | undefined> {
  const { database, folder } = parts;
  await compareWithNotebook(parts, sides, signal);
  const losses = lossesIn("local", parts, sides);
  if (losses.question) {
    // As suspects they keep the pause until they are back, whatever else is written to the folder.
    const known = new Set(database.suspects().map(({ path }) => path));
    const fresh = losses.notes.filter(({ path }) => !known.has(path));
    database.addSuspects(fresh.map((note) => ({ ...note, trusted: database.bases.get(note.path)?.local ?? null })));
  }
  const suspects = database.suspects();
  if (suspects.length === 0) return undefined;

  const notes = suspects.flatMap(({ path, change }): NoteAtStake[] => (change === "pulled" ? [] : [{ path, change }]));
  const wipe = notes.every(({ change }) => change === "missing" || change === "emptied") ? losses.question : undefined;
  const paths = suspects.map(({ path }) => path);
  return {
    reason: wipe ? "lost-in-vault" : "vault-went-back",
    text:
      wipe ??
      `${counted(notes.length, "note")} in ${folder} went back to an earlier state outside Hive, as after a backup was put back or git moved the vault. Restore the team's notes, or accept this for everybody?`,
    notes,
    async restore() {
      database.rebaseOnSuspects();
      if (wipe) await bringBackLosses(parts, sides, signal);
    },
    async accept() {
      await keepBaselines(parts, paths);
      database.clearSuspects(paths);
      database.forgetLosses();
    },
  };
}
