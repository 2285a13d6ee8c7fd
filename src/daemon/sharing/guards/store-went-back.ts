/** Baselines hold only for a store that descends from the one they came from. */
import { counted } from "../../../common/wording.ts";
import { Overtaken } from "../../notebook/failure.ts";
import type { ObjectId } from "../../notebook/git/objects.ts";
import { type Descent, pointOf } from "../../notebook/remote/ancestry.ts";
import type { Head } from "../../notebook/remote/remote.ts";
import { conflictCopyPath } from "../../vault/conflict-copy.ts";
import { keepsLines } from "../merge/by-line.ts";
import type { FolderParts } from "../parts.ts";
import { idOf, remoteText } from "../plain-text.ts";
import type { BaseChange } from "../records.ts";
import type { Finding, NoteAtStake, Sides } from "./pause.ts";
import { keepInHistory } from "./vault-went-back.ts";

type Stake = NoteAtStake & BaseChange;

/** The notes from which the store would take something away. A `doubted` file may have gone back too, so its baseline counts. */
function atStake(
  { database, notebook, folder }: FolderParts,
  { scan, head }: Sides,
  doubted: ReadonlySet<string>,
): Stake[] {
  const theirs = new Map(head.tree.files(folder));
  return [...new Set([...database.bases.keys(), ...theirs.keys()])].flatMap((path): Stake[] => {
    const [base, remote] = [database.bases.get(path), theirs.get(path)];
    const here = doubted.has(path) ? base?.local : scan.readings.get(path)?.id;
    if (remote === base?.remote || remote === here) return [];
    if (remote === undefined) return [{ path, change: "missing", text: null }];
    const text = remoteText(notebook.remote, remote, path);
    const id = idOf(text);
    if (id === base?.local || id === here) return [];
    if (base && text === "") return [{ path, change: "emptied", text, remote }];
    if (database.hadShared(path, id)) return [{ path, change: "earlier", text, remote }];
    // A text from the other history has no baseline in common with this vault's.
    return keepsLines(text, database.baseText(path) ?? "") ? [] : [{ path, change: "other", text: null }];
  });
}

/** Where the vault has gone back too, only the baselines hold the team's text. They stay the baselines. */
async function publishBaselines(
  parts: FolderParts,
  notes: readonly Stake[],
  head: Head,
  signal: AbortSignal,
): Promise<Head> {
  const {
    database,
    notebook: { remote },
    author,
    folder,
  } = parts;
  const published = await remote.publish({
    message: `Restore ${counted(notes.length, "file")} in ${folder}`,
    author,
    signal,
    after: pointOf(head),
    async propose({ tree }) {
      const ids = new Map<string, ObjectId | undefined>();
      for (const { path, change } of notes) {
        const [text, theirs] = [database.baseText(path), tree.get(path)];
        if (theirs !== head.tree.get(path)) throw new Overtaken();
        ids.set(path, text === undefined ? undefined : remote.objects.addBlob(Buffer.from(text)));
        if (theirs && change === "other") ids.set(conflictCopyPath(path, remoteText(remote, theirs, path)), theirs);
      }
      return tree.with(ids);
    },
    // If the answer is lost, the next pass sees from the notes whether anything is still at stake.
    record() {},
  });
  return published.head;
}

/** Where nothing is at stake, the baselines move to the store's history without a question. */
export function storeWentBack(
  parts: FolderParts,
  sides: Sides,
  descent: Descent,
  signal: AbortSignal,
): Finding | undefined {
  const { database, folder } = parts;
  const point = pointOf(sides.head);
  const onward = { point, generation: 0, sent: [] };
  const doubted = new Set(database.suspects().flatMap(({ path, change }) => (change === "pulled" ? [] : path)));
  const notes = descent === "descends" ? [] : atStake(parts, sides, doubted);
  if (notes.length === 0) {
    database.note(descent === "went back" ? onward : { point });
    return undefined;
  }
  const cause =
    descent === "went back"
      ? "The notebook's store was wiped or rolled back"
      : "The notebook's store no longer shows whether it was rolled back while this machine was away";
  return {
    reason: "store-went-back",
    text: `${cause}, and it would take text from ${counted(notes.length, "note")} in ${folder}. Restore them in the store from this vault, or accept the store's here too?`,
    notes,
    async restore() {
      await keepInHistory(parts, notes, "the text in a store that went back");
      const onBothSides = notes.filter(({ path }) => doubted.has(path));
      if (onBothSides.length > 0) sides.head = await publishBaselines(parts, onBothSides, sides.head, signal);
      database.advance(
        notes.filter(({ path }) => !doubted.has(path)),
        { ...onward, point: pointOf(sides.head) },
      );
    },
    accept: () => database.note(onward),
  };
}
