import { execFileSync } from "node:child_process";
import { cpSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { PACKAGE_ROOT } from "../../src/common/system/installation.ts";

export interface Substitution {
  /** The source file, from the package's root. */
  file: string;
  /** The export of that file which is replaced. */
  name: string;
  /** The file in this folder that exports the replacement under the same name. */
  from: string;
}

/** Builds a copy of the program in `folder` with one export replaced, and returns its launcher. */
export function buildVariant(folder: string, { file, name, from }: Substitution): string {
  for (const part of ["src", "scripts", "bench/libraries", "package.json", "tsconfig.json"]) {
    cpSync(join(PACKAGE_ROOT, part), join(folder, part), { recursive: true });
  }
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(folder, "node_modules"), "junction");
  const replaced = join(folder, file);
  const original = replaced.replace(/\.ts$/, ".original.ts");
  const replacement = JSON.stringify(join(folder, "bench/libraries", from));
  renameSync(replaced, original);
  writeFileSync(replaced, `export * from "./${basename(original)}"; export { ${name} } from ${replacement};`);
  execFileSync(process.execPath, ["--import=tsx", "scripts/build.ts"], { cwd: folder, stdio: "inherit" });
  return join(folder, "dist", "hive.cjs");
}
