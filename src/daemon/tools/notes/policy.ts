/** A shared folder is in the notebook too, so a caller's rules for the vault must hold there. */

import { HiveError } from "../../../common/errors.ts";
import type { Sharing } from "../../sharing/sharing.ts";
import { foldName } from "../../text/characters.ts";
import { Access } from "../../vault/access.ts";
import { furtherHiddenPaths } from "../sharing/reports.ts";

type Shares = Pick<Sharing, "list">;

/** A segment that may stand for several: `**`, or a group that holds a slash. */
const SPANS = /\*\*|\{[^}]*$|\([^)]*$/;

/** Whether a glob can name the folder or anything in it. In doubt it can. */
function reaches(glob: string, folder: string): boolean {
  const segments = glob.split(/[\\/]/).filter((segment) => segment !== "" && segment !== ".");
  const start = segments.slice(0, folder.split("/").length);
  const open = start.findIndex((segment) => SPANS.test(segment));
  const head = (open < 0 ? start : [...start.slice(0, open), "**"]).join("/");
  return !new Access([{ readOnly: false, hiddenPaths: [head], writablePaths: [] }]).canSee(folder);
}

/** Goes by the globs and not by today's files: callers share workspaces, and a note may be published at any moment. */
export function requireSharesVisible(sharing: Shares, access: Access): void {
  const isReached = (glob: string) => sharing.list().some(({ folder }) => reaches(glob, folder));
  if (!furtherHiddenPaths(access).some(isReached)) return;
  throw new HiveError(
    "FORBIDDEN",
    "The notebook is not available, as it may hold notes that HIVE_HIDDEN_PATHS hides from this caller. Use the vault's tools.",
  );
}

/** `changes` costs a scan, so it is called only for a caller that may not write all of a shared folder. */
export async function requireSharesWritable(
  sharing: Shares,
  { layers: [daemon, ...callers] }: Access,
  changes: () => Promise<{ path: string }[]>,
): Promise<void> {
  // The daemon's own rules are applied when a change comes into the vault.
  const further = callers.filter(({ writablePaths }) => String(writablePaths) !== String(daemon?.writablePaths));
  if (further.length === 0) return;
  const access = new Access(further.map((rules) => ({ ...rules, hiddenPaths: [] })));
  const guarded = sharing.list().filter(({ folder }) => !access.canWrite(folder));
  if (guarded.length === 0) return;
  for (const { path } of await changes()) {
    if (guarded.some(({ folder }) => foldName(path).startsWith(`${foldName(folder)}/`))) access.requireWritable(path);
  }
}
