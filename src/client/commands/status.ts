import type { StatusReport } from "../../common/protocol/daemon.ts";
import { shareLines } from "../../common/protocol/share-report.ts";
import type { Settings } from "../../common/settings/load.ts";
import { counted } from "../../common/wording.ts";
import { examineListener } from "../doctor/listener.ts";
import { mismatch } from "../settings-mismatch.ts";
import { painter } from "../terminal.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";
import { askSharing } from "./share-call.ts";

const LISTED = 5;

function duration(seconds: number): string {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/** A daemon of an earlier release reports nothing of this. */
function meaningParts({ embeddings }: StatusReport): (string | null)[] {
  if (!embeddings || embeddings.state === "off") return [];
  const { state, model, embedded, total, problem } = embeddings;
  const works = state === "ready" || state === "endpoint";
  return works ? [model, `${embedded} of ${total} passages embedded`, problem] : [problem];
}

function describe(settings: Settings, status: StatusReport): string {
  const { binding, index, git, watcher } = status;
  const errors = Object.values(status.tools).reduce((sum, tool) => sum + tool.errors, 0);
  const rows = {
    Daemon: [
      index.problem ? "running, but search is down" : "healthy",
      `version ${status.version}`,
      `pid ${status.pid}`,
      status.mode,
      `up ${duration(status.uptime_s)}`,
    ],
    Profile: [status.profile],
    Endpoint: [`https://127.0.0.1:${settings.port}/mcp`],
    Vault: [binding.vault, !status.ready && "missing: run `hive init`"],
    Index: [
      counted(index.notes, "note"),
      index.problem ?? (index.skipped > 0 && `${index.skipped} skipped`),
      status.indexing && "still indexing",
    ],
    Meaning: meaningParts(status),
    Watcher: [watcher.mode, watcher.problem],
    Git: git.repository ? [`${git.queued} queued`, `${git.held} held`, git.problem] : ["no repository", git.problem],
    Notebook: [binding.store, status.notebook?.problem],
    Sharing: [
      status.shares
        ?.flatMap((share) => shareLines(share, LISTED).join(`\n${" ".repeat(12)}`))
        .join(`\n${" ".repeat(10)}`),
    ],
    Worker: [binding.worker],
    Relays: [`${status.relays} attached`],
    Calls: [`${status.total_calls} in all`, `${errors} failed`],
    Warning: [mismatch(settings, status)?.message],
  };
  return Object.entries(rows)
    .filter(([, parts]) => parts.some(Boolean))
    .map(([label, parts]) => `${`${label}:`.padEnd(10)}${parts.filter(Boolean).join(", ")}`)
    .join("\n");
}

export const define: DefineCommand = (command, context) => {
  addSettingFlags(command, INSTANCE)
    .option("--json", "Print the daemon's report as JSON")
    .action(async ({ json }: { json?: true }) => {
      const settings = context.settings();
      const listener = await examineListener(settings);
      if (listener.state === "healthy") {
        const { state, status } = listener;
        // The daemon's report knows only its own policy.
        if (settings.hiddenPaths.length > 0 && status.shares?.length > 0) {
          status.shares = await askSharing(context, { action: "list" }, false).then(
            ({ shares }) => shares,
            () => [],
          );
        }
        context.print(json ? JSON.stringify({ state, ...status }, null, 2) : describe(settings, status));
        return;
      }
      const { state, problem } = listener;
      const paint = painter(context.env);
      context.print(json ? JSON.stringify(listener, null, 2) : `Daemon:   ${paint("red", state)}\n${problem}`);
      context.exitWith(1);
    });
};
