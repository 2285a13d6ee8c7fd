import { realpathSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import manifest from "../../../package.json" with { type: "json" };

export const PACKAGE_NAME: string = manifest.name;
export const VERSION: string = manifest.version;

/** The folder that holds package.json, whether this code runs bundled in dist/ or from src/common/system/. */
export const PACKAGE_ROOT = realpathSync(
  fileURLToPath(new URL(import.meta.url.endsWith(".ts") ? "../../.." : "..", import.meta.url)),
);

/** The global under which a launcher leaves its path when it hands over. Every version must agree on it. */
export const HANDED_OVER_BY = Symbol.for("hive.launcher");

export function programIn(packageRoot: string): string {
  return join(packageRoot, "dist", "hive.cjs");
}

/** The program as the user installed it. The path outlasts `hive self-upgrade`, so units and hosts pin it. */
export const LAUNCHER = String(Reflect.get(globalThis, HANDED_OVER_BY) ?? programIn(PACKAGE_ROOT));

/** The built form of `<name>.thread.ts`, to start as a worker thread. */
export function threadFile(name: string): string {
  return join(PACKAGE_ROOT, "dist", `${name}.thread.js`);
}
