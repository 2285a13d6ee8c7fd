/** Node, and the native modules that must fit it. */
import manifest from "../../../package.json" with { type: "json" };
import { PACKAGE_ROOT, programIn } from "../../common/system/installation.ts";
import type { SettingSources } from "../relay/reconnect.ts";
import { type Finding, failed, ok, warning } from "./check.ts";
import { tryProgram } from "./program.ts";

const DATABASE = 'new (load("better-sqlite3"))(":memory:")';
const MODULES = [
  { name: "better-sqlite3", trial: `${DATABASE}.exec("CREATE VIRTUAL TABLE t USING fts5(a)")`, report: failed },
  { name: "sqlite-vec", trial: `load("sqlite-vec").load(${DATABASE})`, report: warning },
  { name: "@parcel/watcher", trial: 'load("@parcel/watcher")', report: warning },
];

export function checkNode(version: string): Finding[] {
  const least = manifest.engines.node.replace(">=", "");
  if (version.localeCompare(least, "en", { numeric: true }) >= 0) return [ok(`Node ${version} at ${process.execPath}`)];
  return [failed(`Node ${version} is too old.`, `Install Node ${least} or later, then install Hive again.`)];
}

/** Each loads in a process of its own, because a module built for another Node can crash whatever loads it. */
export async function checkNativeModules({ env }: SettingSources): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { name, trial, report } of MODULES) {
    const script = `const load = require("node:module").createRequire(process.argv[1]);
      try { ${trial} } catch (error) { console.error(error.message.split(/ Tried:|Require stack:/)[0]); process.exitCode = 1 }`;
    const { succeeded, text } = await tryProgram(process.execPath, ["-e", script, programIn(PACKAGE_ROOT)], env);
    if (succeeded) continue;
    const cure = `With this Node, run \`npm rebuild ${name}\` in ${PACKAGE_ROOT}, or install Hive again.`;
    findings.push(report(`${name} does not load in Node ${process.versions.node}: ${text}`, cure));
    // Without SQLite nothing runs, and sqlite-vec cannot be tried.
    if (report === failed) break;
  }
  return findings.length > 0 ? findings : [ok(`${MODULES.map(({ name }) => name).join(", ")} load`)];
}
