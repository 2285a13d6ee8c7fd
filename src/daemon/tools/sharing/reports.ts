/** What one caller may learn of the shared folders. */
import type { ShareReport } from "../../../common/protocol/daemon.ts";
import type { Sharing } from "../../sharing/sharing.ts";
import type { Access } from "../../vault/access.ts";

const WITHHELD = "The reason is withheld, as it may name a hidden note.";

/** The globs that a caller hides beyond the daemon's. What the daemon's own policy hides is never shared. */
export function furtherHiddenPaths({ layers: [daemon, ...callers] }: Access): string[] {
  return callers.flatMap(({ hiddenPaths }) => hiddenPaths.filter((glob) => !daemon?.hiddenPaths.includes(glob)));
}

export function shareReports(sharing: Pick<Sharing, "list">, access: Access): ShareReport[] {
  // The counts are withheld where they would reveal that hidden notes exist.
  const narrowed = furtherHiddenPaths(access).length > 0;
  return sharing
    .list()
    .filter(({ folder }) => access.canSee(folder))
    .map((share) => {
      const guarded = (text: string | null) =>
        access.hidesAny && text?.includes(`${share.folder}/`) ? WITHHELD : text;
      return {
        folder: share.folder,
        state: share.state,
        problem: guarded(share.problem),
        question: guarded(share.question),
        pause: share.pause && { ...share.pause, notes: share.pause.notes.filter(({ path }) => access.canSee(path)) },
        files: narrowed ? null : share.files,
        pending: narrowed ? null : share.pending,
        lastSync: share.lastSync,
        conflicts: share.conflicts.filter((path) => access.canSee(path)),
        skipped: share.skipped.filter(({ path }) => access.canSee(path)),
      };
    });
}
