/** Explains that the running daemon serves other folders than this caller was told to use. */
import { HiveError } from "../common/errors.ts";
import { BINDING_SETTINGS, bindingOf, realPath } from "../common/instance.ts";
import type { Binding, StatusReport } from "../common/protocol/daemon.ts";
import type { Settings } from "../common/settings/load.ts";

/** True when the daemon differs only by a store that somebody else named, and shares no folder through it. */
export function hasStrayStore(settings: Settings, { binding, shares = [] }: StatusReport): boolean {
  const { vault, worker, store } = bindingOf(settings);
  return store !== binding.store && vault === binding.vault && worker === binding.worker && shares.length === 0;
}

/** The refusal for a daemon that serves something other than what this client was given. Defaults never differ. */
export function mismatch(settings: Settings, status: StatusReport): HiveError | undefined {
  const wanted = bindingOf(settings);
  const differences = (Object.keys(BINDING_SETTINGS) as (keyof Binding)[])
    .filter((part) => BINDING_SETTINGS[part].some((key) => settings.given.has(key)))
    .filter((part) => wanted[part] !== status.binding[part])
    .map(
      (part) => `This client was given the ${part} "${wanted[part]}", but the daemon has "${status.binding[part]}".`,
    );
  if (differences.length === 0) return undefined;
  const change =
    status.mode === "service" ? "`hive service install` with these settings" : "`hive stop` and start again";
  const cure = `To use both, give this client its own HIVE_PROFILE. To switch, run ${change}.`;
  return new HiveError("DAEMON_MISMATCH", `${differences.join(" ")} ${cure}`);
}

/** The refusal for a daemon whose notebook tools would work under another folder than this relay was given. */
export function otherRoot(settings: Settings, status: StatusReport): HiveError | undefined {
  if (!settings.given.has("workspaceRoot") || !settings.toolsets.includes("notes")) return undefined;
  // A daemon of an earlier version has no notebook.
  const served = status.notebook?.workspace_root;
  if (served === undefined || realPath(served) === realPath(settings.workspaceRoot)) return undefined;
  return new HiveError(
    "DAEMON_MISMATCH",
    `This client was given the workspace root "${settings.workspaceRoot}", but the daemon has "${served}". ` +
      "Give both one root that holds every workspace and restart the daemon, or give this client its own HIVE_PROFILE.",
  );
}
