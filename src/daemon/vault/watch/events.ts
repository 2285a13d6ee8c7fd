/** The operating system's file events, as vault paths. */
import { readdirSync } from "node:fs";
import { join, relative, sep } from "node:path";
import type { AsyncSubscription, BackendType, Event } from "@parcel/watcher";
import { errorCode } from "../../../common/errors.ts";
import { childPath, confirmedType, isGenerated, isUnscanned } from "../walk.ts";

/** `isUnscanned`, as far as a name alone can tell. The native side neither watches nor reports these. */
const IGNORED = [
  /(?:^|[\\/])(?:\.[^\\/]*|node_modules)[\\/]/,
  /(?:^|[\\/])(?:\.git|\.obsidian|\.trash|node_modules|\.hive-[\w-]+\.tmp)$/,
];

/** Named, because the default first starts a shell to look for Watchman. */
const BACKENDS: Partial<Record<NodeJS.Platform, BackendType>> = {
  linux: "inotify",
  darwin: "fs-events",
  win32: "windows",
};

/** The kernel's queue overflows without a report from the watcher module, so a batch of this size is not trusted. */
const FLOOD = 2000;

export interface EventListener {
  changed(path: string): void;
  /** Events were lost or will be: only a new subscription can be trusted. */
  lost(): void;
  failed(error: unknown): void;
}

/** The names of the folders in a folder; nothing if it is no folder. */
function subfolders(folder: string): string[] | undefined {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      confirmedType(folder, entry).isDirectory() ? [entry.name] : [],
    );
  } catch (error) {
    return errorCode(error) === "EACCES" ? [] : undefined;
  }
}

/** `root` must be a real path, because events carry real paths. */
export async function subscribe(root: string, listener: EventListener): Promise<AsyncSubscription> {
  const backend = BACKENDS[process.platform];

  function report({ path: absolute, type }: Event): void {
    const path = relative(root, absolute).replaceAll(sep, "/");
    if (path === "") {
      if (type !== "update") listener.lost();
      return;
    }
    if (isUnscanned(path) || isGenerated(root, path)) return;
    // A folder that was replaced within one batch arrives as an update.
    const inner = type === "delete" ? undefined : subfolders(join(root, path));
    if (inner && (isUnscanned(`${path}/`) || isGenerated(root, `${path}/`))) return;
    if (inner && type === "update" && backend === "windows") return;
    // On inotify the library watches a new folder, but not the folders that it arrived with.
    if (backend === "inotify" && inner?.some((name) => !isUnscanned(`${childPath(path, name)}/`))) listener.lost();
    listener.changed(path);
  }

  // Loaded here, so that a platform without the native module still polls.
  const { default: parcel } = await import("@parcel/watcher");
  return parcel.subscribe(
    root,
    (error, events) => {
      if (error) listener.failed(error);
      else if (events.length >= FLOOD) listener.lost();
      else events.forEach(report);
    },
    { ignore: IGNORED, backend },
  );
}
