/** The checkout and Node may lie where other accounts cannot read, so the system tests run a copy of both. */
import { cpSync, existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { PACKAGE_ROOT } from "../../src/common/system/installation.ts";

const BUILD_LEFTOVERS = /better-sqlite3\/(deps|build\/Release\/obj)/;

function copy(from, to) {
  cpSync(realpathSync(from), to, { recursive: true, dereference: true, filter: (file) => !BUILD_LEFTOVERS.test(file) });
}

/** The packages that the manifest in `folder` depends on, and theirs. */
function copyDependencies(folder, root) {
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
    const [from, to] = [PACKAGE_ROOT, root].map((each) => join(each, "node_modules", name));
    if (existsSync(to) || !existsSync(from)) continue;
    copy(from, to);
    copyDependencies(from, root);
  }
}

/** Returns the path of the copy's Node. Some builds of Node load libraries of their own from `../lib`. */
export function installCopy(root) {
  for (const part of ["dist", "package.json"]) copy(join(PACKAGE_ROOT, part), join(root, part));
  copyDependencies(PACKAGE_ROOT, root);
  const libraries = join(process.execPath, "../../lib");
  for (const file of process.report.getReport().sharedObjects) {
    if (dirname(normalize(file)) === libraries) copy(file, join(root, "lib", basename(file)));
  }
  copy(process.execPath, join(root, "bin/node"));
  return join(root, "bin/node");
}
