import { HiveError } from "../../common/errors.ts";
import type { StatusReport } from "../../common/protocol/daemon.ts";
import type { Settings } from "../../common/settings/load.ts";
import { realPath } from "../../common/store-name.ts";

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
