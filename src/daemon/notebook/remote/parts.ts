import type { Logger } from "pino";
import type { Settings } from "../../../common/settings/load.ts";
import type { Connection } from "./connection.ts";
import type { RemoteDatabase } from "./database.ts";
import type { ObjectDatabase } from "./objects.ts";
import type { Packs } from "./packs.ts";
import type { Ledger } from "./publication-log.ts";

/** What loading, publishing and upkeep share. */
export interface RemoteParts {
  settings: Settings;
  log: Logger;
  closing: AbortSignal;
  connection: Connection;
  db: RemoteDatabase;
  objects: ObjectDatabase;
  ledger: Ledger;
  packs: Packs;
}
