import type { Logger } from "pino";
import type { Settings } from "../../../common/settings/load.ts";
import type { StateDatabase } from "../../storage/state-database.ts";
import type { ObjectDatabase } from "./objects.ts";
import type { OpenStore } from "./open-store.ts";
import type { Packs } from "./packs.ts";
import type { PublicationLog } from "./publication-log.ts";

/** What loading, publishing and upkeep share. */
export interface RemoteParts {
  settings: Settings;
  log: Logger;
  closing: AbortSignal;
  connection: OpenStore;
  db: StateDatabase;
  objects: ObjectDatabase;
  publicationLog: PublicationLog;
  packs: Packs;
}
