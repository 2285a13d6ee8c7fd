import type { Binding } from "./protocol/daemon.ts";
import type { Settings } from "./settings/load.ts";
import type { SettingKey } from "./settings/schema.ts";
import { realPath, storeName } from "./store-name.ts";

/** The settings behind each part of a binding. A client compares only the parts that it was given. */
export const BINDING_SETTINGS: Record<keyof Binding, readonly SettingKey[]> = {
  vault: ["vaultPath"],
  worker: ["workerBaseUrl", "embedBaseUrl"],
  // A region or an endpoint alone is often meant for other AWS programs, and names no notebook.
  store: ["bucket", "prefix", "notebookStore"],
};

export function bindingOf(settings: Settings): Binding {
  return {
    vault: realPath(settings.vaultPath),
    worker: settings.workerBaseUrl || settings.embedBaseUrl,
    store: storeName(settings),
  };
}
