/** Changes a host's configuration file, which belongs to the host and the user. */
import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { errorMessage, HiveError, isAbsent } from "../../common/errors.ts";
import { applyChanges, type ConfigChange, type Format, type Table } from "./format.ts";

/** Follows links, even to a file that does not exist yet, so that the link itself is never replaced. */
function realFile(file: string): string {
  try {
    return fs.realpathSync(file);
  } catch (error) {
    if (!isAbsent(error)) throw error;
    if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) return file;
    return realFile(resolve(fs.realpathSync(dirname(file)), fs.readlinkSync(file)));
  }
}

function read(file: string): string {
  if (!fs.existsSync(file)) return "";
  const bytes = fs.readFileSync(file);
  const text = bytes.toString();
  if (!bytes.equals(Buffer.from(text))) throw new Error("it is not UTF-8 text");
  return text;
}

function replace(file: string, before: string, after: string): void {
  const old = fs.statSync(file, { throwIfNoEntry: false });
  // A rename would get past a file that its owner made read-only.
  if (old) fs.accessSync(file, fs.constants.W_OK);
  fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const temporary = `${file}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(temporary, after, { mode: 0o600, flag: "wx", flush: true });
    if (old) {
      const made = fs.statSync(temporary);
      if (made.uid !== old.uid || made.gid !== old.gid) fs.chownSync(temporary, old.uid, old.gid);
      fs.chmodSync(temporary, old.mode);
    }
    if (read(file) !== before) throw new Error("another program is writing to it");
    fs.renameSync(temporary, file);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

const withoutBom = (text: string) => text.replace(/^\uFEFF/, "");

function explained<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof HiveError) throw error;
    const cure = "Put that right and try again, or edit it by hand: --print shows the entry.";
    throw new HiveError("IO_ERROR", `${file} was left as it is: ${errorMessage(error)}. ${cure}`, { cause: error });
  }
}

/** A file that does not exist has no text. */
export function readConfig<T>(file: string, parse: (text: string) => T): T {
  return explained(file, () => parse(withoutBom(read(file))));
}

/** Returns whether the file changed. */
export function changeText(file: string, change: (before: string) => string): boolean {
  return explained(file, () => {
    const real = realFile(file);
    const before = read(real);
    const after = change(before);
    if (after !== before) replace(real, before, after);
    return after !== before;
  });
}

/** `plan` gets the file's present content. */
export function changeFile(file: string, format: Format, plan: (content: Table) => readonly ConfigChange[]): boolean {
  return changeText(file, (before) => applyChanges(format, before, plan(format.parse(withoutBom(before)))));
}
