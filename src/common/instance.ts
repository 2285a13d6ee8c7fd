/** What tells one daemon from another: the vault, state folder and store that it serves. */
import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Binding } from "./protocol/daemon.ts";
import type { Settings } from "./settings/load.ts";
import type { SettingKey } from "./settings/schema.ts";

/** Follows links as far as the path exists, so the answer stays the same once the rest is made. */
export function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    const parent = dirname(path);
    return parent === path ? path : join(realPath(parent), basename(path));
  }
}

/** Equal for settings that mean the same notebook. It holds no credential. */
export function storeName(settings: Settings): string {
  const { bucket, prefix, endpoint, region } = settings;
  if (!bucket) return realPath(settings.notebookStore);
  // On AWS a bucket's name is unique, but another service may keep one namespace for each region.
  return `s3://${bucket}${prefix && `/${prefix}`}${endpoint && ` at ${endpoint} (${region})`}`;
}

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
