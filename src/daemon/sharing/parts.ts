import type { Logger } from "pino";
import type { Settings } from "../../common/settings/load.ts";
import type { Notebook } from "../notebook/notebook.ts";
import type { Access } from "../vault/access.ts";
import type { Vault } from "../vault/vault.ts";
import type { Writer } from "../vault/write/writer.ts";
import type { SharingDatabase } from "./database.ts";

export interface SharingParts {
  settings: Settings;
  log: Logger;
  vault: Vault;
  writer: Writer;
  notebook: Notebook;
}

/** What the steps of one folder's pass work with. */
export interface FolderParts extends SharingParts {
  /** In NFC, as every path here is unless it is called `onDisk`. */
  folder: string;
  /** The daemon's own access policy. */
  access: Access;
  author: string;
  database: SharingDatabase;
}

export interface Skipped {
  path: string;
  reason: string;
  /** It appears to hold a secret, and goes out once the user allows it. */
  allowable: boolean;
}

/** Leaves out the digest of the file's secrets, which no report may show. */
export function reported({ path, reason, allowable }: Skipped): Skipped {
  return { path, reason, allowable };
}
