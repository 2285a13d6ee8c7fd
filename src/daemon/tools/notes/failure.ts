/** Every failure of a notebook tool, in the one form that slivingdoc's callers know. */
import type { ErrorCode } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { type NotebookCode, NotebookError } from "../../notebook/failure.ts";
import { compareBytes } from "../../notebook/names.ts";
import { keyMask } from "../../worker/provider.ts";
import { withinBudget } from "../pipeline/reply-budget.ts";
import type { Tool } from "../tool.ts";
import { faultLine, fitting, more } from "./replies.ts";

/** Whatever is not listed is a STORAGE_FAILURE. */
const CODES: Partial<Record<ErrorCode, NotebookCode>> = {
  INVALID_REQUEST: "INVALID_REQUEST",
  BAD_SETTING: "INVALID_REQUEST",
  FORBIDDEN: "INVALID_REQUEST",
  KEY_REUSED: "INVALID_REQUEST",
  TOO_LARGE: "INVALID_REQUEST",
  CONTENT_CONFLICT: "CONTENT_CONFLICT",
  STORAGE_INTEGRITY: "STORAGE_INTEGRITY",
  REMOTE_BUSY: "REMOTE_BUSY",
  RECOVERY_FAILURE: "RECOVERY_FAILURE",
};
const RETRYABLE: readonly NotebookCode[] = ["STORAGE_FAILURE", "REMOTE_BUSY", "RECOVERY_FAILURE"];

const REDACTED = "[redacted]";
const KEYS_AND_IDS = /(?:packs\/(?:checkpoints|increments)\/\d+-|probe\/)[\da-f-]{36}(?:\.pack)?|\b[\da-f]{40}\b/g;

/** Hides credentials, object keys, git ids, and private folders together with the names below them. */
export function privacyMask({ environment, privateRoot, notebookStore, stateDir }: Settings): (text: string) => string {
  const credentials = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
  const maskKeys = keyMask(credentials.flatMap((name) => environment[name] || []));
  const folders = [privateRoot, notebookStore, stateDir].map((folder) => folder.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const paths = new RegExp(`(?:${folders.join("|")})(?:[\\\\/][^\\s'"]*[^\\s'".,:)]|(?![\\w-]))`, "g");
  return (text) => maskKeys(text.replace(paths, REDACTED).replace(KEYS_AND_IDS, REDACTED)).replaceAll("***", REDACTED);
}

export function failureForm(settings: Settings): NonNullable<Tool["failure"]> {
  const mask = privacyMask(settings);
  return (error, budget) => {
    const share = budget / 2;
    const code = CODES[error.code] ?? "STORAGE_FAILURE";
    const said =
      error.code === "DEADLINE" ? error.message.replace("HIVE_TOOL_TIMEOUT", "HIVE_NOTEBOOK_TIMEOUT_S") : error.message;
    const message = withinBudget(mask(said), share);
    const { files = [], recovery } = error instanceof NotebookError ? error : {};
    const { kept, omitted } = fitting(
      files.toSorted((a, b) => compareBytes(a.path, b.path)),
      share,
    );
    return {
      // Many hosts show the text alone, so it names the files too.
      texts: [[message, ...kept.map(faultLine), ...more(omitted)].join("\n")],
      structured: {
        code,
        retryable: RETRYABLE.includes(code),
        message,
        files: kept,
        ...(recovery && { recovery }),
        ...(omitted > 0 && { filesOmitted: omitted }),
      },
    };
  };
}
