import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { isCommitted } from "../../vault/versions/versions.ts";
import { changeParameters, projectParameter, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { expectedVersion, originOf, requireChangeable } from "./edit-note.ts";

const NAMED_LINKS = 20;

/** The lines that name the links to a file. An index that cannot answer does not hold up a deletion. */
async function brokenLinks(
  { index }: Pick<Services, "index">,
  path: string,
  { access, signal }: Call,
): Promise<string[]> {
  const all = await index.backlinks(path, access, signal).catch(() => undefined);
  if (!all) return ["Links to it could not be checked; call vault_health."];
  const links = all.filter((link) => link.path !== path).map((link) => `- ${link.path}:${link.line}`);
  const more = links.length > NAMED_LINKS ? [`- and ${links.length - NAMED_LINKS} more`] : [];
  const partial = index.status().indexing ? ["The vault is still being scanned, so more links may be broken."] : [];
  return [
    ...(links.length > 0 ? ["This breaks the links in:"] : []),
    ...links.slice(0, NAMED_LINKS),
    ...more,
    ...partial,
  ];
}

export function deleteTool(
  parts: Pick<Services, "settings" | "vault" | "writer" | "commits" | "readTracker" | "index" | "documents">,
): Tool {
  const { vault, writer, commits, readTracker } = parts;
  return defineTool({
    name: "vault_delete",
    toolset: "vault",
    effect: "write",
    description: "Delete one file and commit the deletion. vault_history can restore it.",
    input: {
      project: projectParameter,
      path: z.string().min(1),
      ...changeParameters,
      commit: z.boolean().default(true).describe("Must be true."),
    },
    async run(args, call) {
      if (!args.commit) throw new HiveError("INVALID_REQUEST", "A deletion is always committed. Leave commit out.");
      const location = vault.locate(args, call.access);
      const { path, label } = location;
      requireChangeable(location, call);
      if (vault.isSymlink(location)) {
        throw new HiveError("INVALID_REQUEST", `${label} is a symlink to ${path}. Name that file to delete it.`);
      }
      await parts.documents.flushNotes();
      const subject = `delete ${label}`;
      const { reply, details, inGit, changeId } = await writer.change([path], originOf(call), async ([before]) => {
        if (!before && !args.idempotency_key) throw await vault.notFound(location, call.access);
        if (!before) return { files: [], subject, reply: `Idempotent no-op: ${label} is already absent.` };
        const expected = expectedVersion(args);
        if (expected) readTracker.requireVersion({ ...before, text: before.bytes.toString() }, expected);
        const lines = await brokenLinks(parts, path, call);
        const inGit = await isCommitted(parts, before);
        const details = lines.map((line) => `\n${line}`).join("");
        return {
          files: [{ path, before, after: undefined }],
          subject,
          reply: `Deleted ${label}.${details}`,
          details,
          inGit,
        };
      });
      if (details === undefined) return reply;
      const kept = `\nIts content is not in git. vault_history can restore version ${changeId} for ${parts.settings.historyDays} days.`;
      return `Deleted ${label}.${await commits.commitNow([path], call.signal, call.access)}${details}${inGit ? "" : kept}`;
    },
  });
}
