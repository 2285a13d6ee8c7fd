/** A project may be shared before any of its notes is on this machine. */

import { shareItems } from "../../../common/protocol/share-report.ts";
import { foldName } from "../../text/characters.ts";
import type { Access } from "../../vault/access.ts";
import { findOnDisk } from "../../vault/paths.ts";
import type { Services } from "../parts.ts";
import type { Tool } from "../tool.ts";
import { shareReports } from "./reports.ts";

type Parts = Pick<Services, "settings" | "vault" | "sharing">;

const REFRESH_MS = 1000;

/** Checks the store for remote changes, and waits only briefly for them. */
export function catchUp({ sharing }: Parts): Promise<void> {
  return sharing.refresh(REFRESH_MS);
}

/** The notice for a pending project: one that is not on this machine yet, but that a shared folder will bring. */
export function pendingNotice({ settings, vault, sharing }: Parts, name: string, access: Access): string | undefined {
  if (!name || !sharing.busy() || vault.projects(access).find(name) !== undefined) return undefined;
  const [, head = "", rest = ""] = /^([^:/]*)[:/]?(.*)$/s.exec(name) ?? [];
  const scopes = [...settings.vaultScopes.values()].map(foldName);
  const scope = head === "." ? "" : settings.vaultScopes.get(head);
  const wanted = foldName(`/${scope !== undefined && rest ? `${scope}/${rest}` : name}/`).replace(/\/+/g, "/");
  const share = shareReports(sharing, access).find(({ folder, state }) =>
    foldName(`/${folder}/`).includes(wanted)
      ? findOnDisk(vault.require(), folder).kind === "absent"
      : state === "starting" && scopes.includes(foldName(folder)),
  );
  if (!share) return undefined;
  const outlook =
    share.state === "in step" ? "No machine has published a note there yet." : "Ask again once it is in step.";
  const opening = `Project '${name}' has no notes on this machine yet. They come through a shared folder. ${outlook}`;
  return [opening, ...shareItems(share, 3)].join("\n");
}

/** Makes a tool that takes `project` wait briefly for a pending project, and then say so instead of failing. */
export function awaitingPendingProject(parts: Parts, tool: Tool): Tool {
  return {
    ...tool,
    async run(args, call) {
      const missing = () => pendingNotice(parts, typeof args.project === "string" ? args.project : "", call.access);
      if (missing() === undefined) return tool.run(args, call);
      await catchUp(parts);
      return missing() ?? tool.run(args, call);
    },
  };
}
