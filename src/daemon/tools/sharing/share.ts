/** The daemon's side of `hive share`. What leaves the machine is the person's decision, so no host has this tool. */

import { isAbsolute } from "node:path";
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { bindingOf } from "../../../common/instance.ts";
import { SHARE_TOOL, type ShareAnswer, type SharePreview } from "../../../common/protocol/daemon.ts";
import { foldName } from "../../text/characters.ts";
import type { Access } from "../../vault/access.ts";
import { findOnDisk, joinTyped, pathWithin } from "../../vault/paths.ts";
import type { Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { shareReports } from "./reports.ts";

const ACTIONS = ["list", "preview", "add", "remove", "restore", "accept", "allow"] as const;

const OFFER_WAIT_MS = 3000;

/** HIVE_SHARED is split at commas outside braces, and its parts are trimmed. */
function requireRecordable(folder: string): void {
  if (!/,|^\s|\s$|\{[^}]*$/.test(folder)) return;
  const fault = folder.includes(",") ? "holds a comma" : "has an open brace, or a space at one end";
  throw new HiveError("INVALID_REQUEST", `'${folder}' ${fault}, which HIVE_SHARED cannot record. Rename the folder.`);
}

export function shareTool({ settings, vault, sharing }: Pick<Services, "settings" | "vault" | "sharing">): Tool {
  function vaultPath(typed: string): string {
    const within = isAbsolute(typed) ? (pathWithin(vault.root, typed) ?? pathWithin(vault.require(), typed)) : typed;
    return joinTyped("", within ?? typed).normalize("NFC");
  }

  /** A path beats a project's name. A shared folder is found even when it has vanished. */
  function folderOf(typed: string, access: Access): string {
    const path = vaultPath(typed);
    const shared = sharing.list().find(({ folder }) => foldName(folder) === foldName(path));
    if (shared) return shared.folder;
    if (path === "" || !vault.exists() || findOnDisk(vault.require(), path).kind !== "absent") return path;
    return (path.includes("/") ? undefined : vault.projects(access).find(path)) ?? path;
  }

  async function preview(folder: string, { access, signal }: Call): Promise<SharePreview & { folder: string }> {
    requireRecordable(folder);
    access.requireWritable(folder);
    const found = await sharing.preview(folder, signal);
    requireRecordable(found.folder);
    if (found.outgoing.some((path) => !access.canSee(path))) {
      throw new HiveError(
        "FORBIDDEN",
        `HIVE_HIDDEN_PATHS hides notes in ${folder} from this command but not from the daemon, which would publish them. Set it in ${settings.envFile}, and run \`hive restart\`.`,
      );
    }
    return { ...found, skipped: found.skipped.filter(({ path }) => access.canSee(path)) };
  }

  async function act(action: (typeof ACTIONS)[number], typed: string, call: Call): Promise<Partial<ShareAnswer>> {
    const { access, signal } = call;
    if (action === "list") {
      // The list is most needed when the store is down, so it goes out without the store's folders then.
      const soon = AbortSignal.any([signal, AbortSignal.timeout(OFFER_WAIT_MS)]);
      return { offered: await sharing.offered(access, soon).catch(() => []) };
    }
    if (action === "allow") {
      const path = vaultPath(typed);
      access.requireWritable(path);
      await sharing.allow(path);
      return {};
    }
    const folder = folderOf(typed, access);
    const share = shareReports(sharing, access).find((known) => known.folder === folder);
    const isShared = share !== undefined;
    // An entry of HIVE_SHARED that the daemon turned down is listed too, as paused.
    const hasStarted = isShared && (share.state !== "paused" || share.lastSync !== null);
    if (action === "preview") {
      if (hasStarted) return { folder };
      const { folder: onDisk, ...found } = await preview(folder, call);
      return { folder: onDisk, preview: found };
    }
    if (isShared || action === "add") access.requireWritable(folder);
    if (action === "add") return { folder: (await sharing.add(folder, signal)).folder };
    if (action === "remove") {
      if (isShared) await sharing.remove(folder);
      return { folder, removed: isShared };
    }
    if (!isShared) throw new HiveError("NOT_FOUND", `${folder} is not shared. \`hive share\` lists those that are.`);
    await sharing.resume(folder, action, signal);
    return { folder };
  }

  return defineTool({
    name: SHARE_TOOL,
    toolset: "vault",
    effect: "write",
    commandOnly: true,
    keepsBudget: true,
    description: "List, start, stop or resume the sharing of vault folders.",
    input: { action: z.enum(ACTIONS), path: z.string().default("") },
    onlyReads: ({ action }) => action === "list",
    deadlineS: () => settings.notebookTimeoutS,
    async run({ action, path }, call) {
      const outcome = await act(action, path, call);
      const shares = shareReports(sharing, call.access);
      return JSON.stringify({ ...outcome, binding: bindingOf(settings), shares } satisfies ShareAnswer);
    },
  });
}
