/** The records in a shared folder's database. */
import type { SharePause } from "../../common/protocol/daemon.ts";
import type { ObjectId } from "../notebook/git/objects.ts";
import type { HistoryPoint } from "../notebook/remote/ancestry.ts";
import type { GitPosition } from "./guards/git.ts";

/** The newest text of a file that both sides have taken in. The ids differ where the notebook's copy has CRLF or a BOM. */
export interface SharedBase {
  local: ObjectId;
  remote: ObjectId;
}

export interface News {
  path: string;
  kind: "added" | "changed" | "deleted";
  author: string;
  time: string;
}

/** A local change. A null text is a deletion. */
export interface LocalChange {
  path: string;
  text: string | null;
}

/** A new baseline. `remote` is the notebook's id for the text, where that is another. */
export type BaseChange = LocalChange & { remote?: ObjectId | undefined };

/** A publication whose fate is not known yet, and the generation that it stood on. */
export interface Sent {
  publication: string;
  generation: number;
  changes: LocalChange[];
}

export type SharingSide = "local" | "remote";

/** A file that was lately deleted or emptied, which may turn out to be the start of a wipe. */
export interface Loss {
  path: string;
  /** How many files the folder had before. */
  held: number;
}

export interface PauseQuestion {
  about: SharingSide | "store";
  text: string;
  /** Absent from a question that the first release asked, until the next pass asks it again. */
  pause?: SharePause;
}

/** A file as the last scan found it. */
export interface SeenFile {
  id: ObjectId | null;
  /** Another program removed or emptied it, and that has not been sent or accepted. */
  lost: boolean;
}

/** A note that another program may have taken back in time. Nothing moves while there is one. */
export interface Suspect extends LocalChange {
  /** A `pulled` text came with a new commit, and is doubtful only if the notebook has had it and dropped it. */
  change: SharePause["notes"][number]["change"] | "pulled";
  /** The state before. Once the file is back at it, there is nothing to ask. */
  trusted: ObjectId | null;
}

export interface Facts {
  /** Of the notebook, when all of it had last been taken in. */
  generation: number;
  /** The point of the notebook's history up to which the baselines are valid. */
  point: HistoryPoint | null;
  question: PauseQuestion | null;
  sent: Sent[];
  lastSync: string | null;
  /** This and the following describe the last scan. The change log was complete up to here when it began. */
  lastChange: number | null;
  /** The latest change time of any file, by the file system's own clock. */
  newestFile: number;
  folderIdentity: string | null;
  git: GitPosition | null;
}
