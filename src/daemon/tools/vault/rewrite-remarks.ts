/** What vault_rewrite says beside its change: the files that keep the old name, and the names that may have been meant. */
import type { IndexedFile } from "../../search/structured/indexed-file.ts";
import { foldName } from "../../text/characters.ts";
import { isCanvas } from "../../text/markdown/canvas-links.ts";
import { didYouMean } from "../../text/matching/did-you-mean.ts";
import type { Services } from "../parts.ts";
import type { Call } from "../tool.ts";
import type { RewriteRule } from "./rewrite-rule.ts";

type Parts = Pick<Services, "vault" | "selects">;

const QUERY_BLOCK = /(?:```|~~~) ?(?:base|dataview|dataviewjs|tasks|query)\b(.*?)(?:```|~~~|$)/gs;

/**
 * The bases, canvases and notes with a query block that hold what is replaced. In an expression the same word may mean
 * something else, so they are left to a person.
 */
export function stillUsing({ selects, vault }: Parts, { access, signal }: Call, rule: RewriteRule): Promise<string[]> {
  const inBase = async (path: string) =>
    rule.isUsedIn((await vault.peek(path).catch(() => undefined))?.bytes.toString() ?? "");
  const uses = (file: IndexedFile) => {
    if (/\.base$/i.test(file.path)) return inBase(file.path);
    if (isCanvas(file.path)) return rule.isUsedIn(file.text());
    // A replacement of text reaches code blocks by itself.
    if (!rule.renames || !file.isNote) return false;
    return Array.from(file.text().matchAll(QUERY_BLOCK)).some(([, query = ""]) => rule.isUsedIn(query));
  };
  return selects.filesWhere(uses, access, signal);
}

/** For a rename that found nothing: a sentence with its leading space, or "" if the name is in use. */
export async function unknownName({ selects }: Parts, { access, signal }: Call, rule: RewriteRule): Promise<string> {
  if (!rule.renames) return "";
  const { from, name } = rule.renames;
  const { rows } = await selects.select({ from, limit: 0 }, access, signal);
  const names = rows.map(({ cells }) => String(cells[0]));
  if (names.some((each) => `${foldName(each)}/`.startsWith(`${foldName(name)}/`))) return "";
  return ` No note has it.${didYouMean(name, names)} vault_select with from=${from} lists the names.`;
}
