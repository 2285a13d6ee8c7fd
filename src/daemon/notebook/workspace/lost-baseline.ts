/** Works out what local files descend from, once a damaged database has taken their baseline. */
import { inSlices } from "../../async/slices.ts";
import type { Tree } from "../git/tree.ts";
import type { Remote } from "../remote/remote.ts";
import type { Contents } from "./baseline.ts";
import type { WorkspaceBase } from "./database.ts";
import type { WorkspaceRequest } from "./results.ts";

const COMMITS_SEARCHED = 1000;

/** Whether `whole` has every line of `part`, in order. */
function holds(whole: string, part: string): boolean {
  const wanted = part.match(/[^\n]*\n|[^\n]+/g) ?? [];
  let found = 0;
  for (const line of whole.split(/(?<=\n)/)) if (line === wanted[found]) found++;
  return found === wanted.length;
}

/**
 * A base for each file that differs from the notebook's, where one can be told: the local version if the notebook once
 * had it, or else the side whose lines the other has too. No such base drops a line that only one side ever had.
 */
export async function inferBases(
  local: WorkspaceBase["held"],
  tree: Tree,
  { remote, request }: { remote: Remote; request: WorkspaceRequest },
  contents: Contents,
): Promise<WorkspaceBase["held"]> {
  const differing = local.flatMap(([path, ours]) => {
    const theirs = tree.get(path);
    return ours && theirs && ours !== theirs ? [{ path, ours, theirs }] : [];
  });
  if (differing.length === 0) return [];
  const log = await remote.log(COMMITS_SEARCHED, request.signal);
  const replaced = new Set(log.flatMap(({ changes }) => changes.map(({ path, before }) => `${before} ${path}`)));
  const bases: WorkspaceBase["held"] = [];
  await inSlices(differing, ({ path, ours, theirs }) => {
    const [here, there] = [contents.text(ours), contents.text(theirs)];
    if (replaced.has(`${ours} ${path}`) || holds(there, here)) bases.push([path, ours]);
    else if (holds(here, there)) bases.push([path, theirs]);
  });
  return bases;
}
