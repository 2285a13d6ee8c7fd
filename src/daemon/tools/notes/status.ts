import { errorMessage } from "../../../common/errors.ts";
import type { PartsStatus } from "../../../common/protocol/daemon.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { storeName } from "../../../common/store-name.ts";
import type { Notebook } from "../../notebook/notebook.ts";

/** The notebook's part of /status. It never throws, as no relay can attach to a daemon that gives no status. */
export function notebookStatus(settings: Settings, notebook: Notebook): PartsStatus["notebook"] {
  const place = { store: storeName(settings), workspace_root: settings.workspaceRoot };
  try {
    const { problem, requests } = notebook.remote;
    return { ...place, problem, requests };
  } catch (error) {
    return { ...place, problem: errorMessage(error), requests: {} };
  }
}
