/** Baselines hold only for a store that descends from the one they came from. */
import { counted } from "../../../common/wording.ts";
import { type Descent, pointOf } from "../../notebook/remote/ancestry.ts";
import { keepsLines } from "../merge/by-line.ts";
import type { FolderParts } from "../parts.ts";
import { idOf, remoteText } from "../plain-text.ts";
import type { BaseChange } from "../records.ts";
import type { Finding, NoteAtStake, Sides } from "./pause.ts";
import { keepInHistory } from "./vault-went-back.ts";

/** The notes from which the store would take something away. */
function atStake({ database, notebook, folder }: FolderParts, { scan, head }: Sides): (NoteAtStake & BaseChange)[] {
  const theirs = new Map(head.tree.files(folder));
  return [...new Set([...database.bases.keys(), ...theirs.keys()])].flatMap((path): (NoteAtStake & BaseChange)[] => {
    const [base, remote, here] = [database.bases.get(path), theirs.get(path), scan.readings.get(path)?.id];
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

/** Where nothing is at stake, the baselines move to the store's history without a question. */
export function storeWentBack(parts: FolderParts, sides: Sides, descent: Descent): Finding | undefined {
  const { database, folder } = parts;
  const point = pointOf(sides.head);
  const onward = { point, generation: 0, sent: [] };
  const notes = descent === "descends" ? [] : atStake(parts, sides);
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
      database.advance(notes, onward);
    },
    accept: () => database.note(onward),
  };
}
