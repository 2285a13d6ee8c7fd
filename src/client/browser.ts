/** Opens a link in the user's browser. A relay loads this only when it has a link to open. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import open from "open";
import { makePrivateFolder, writePrivateFile } from "../common/security/private-files.ts";

/** By then the ticket in a redirect file has expired. */
const STALE_MS = 5 * 60_000;
/** A program that opens links either fails at once, or may run for as long as the browser does. */
const FAILS_WITHIN_MS = 1000;

function writeRedirect(link: string, stateDir: string): string {
  const folder = join(stateDir, "editor-links");
  makePrivateFolder(folder);
  for (const old of readdirSync(folder).map((name) => join(folder, name))) {
    const written = statSync(old, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - written > STALE_MS) rmSync(old, { force: true });
  }
  const target = link.replace(/[&"<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const file = join(folder, `${randomUUID()}.html`);
  writePrivateFile(
    file,
    `<!doctype html><meta charset="utf-8"><title>Hive</title><meta http-equiv="refresh" content="0;url=${target}">\n` +
      `<a href="${target}">Open the editor</a>\n`,
  );
  return file;
}

/** Every user can read a command line, so the browser is given an owner-only file that leads to the link. */
export async function openInBrowser(link: string, stateDir: string): Promise<void> {
  const opener = await open(writeRedirect(link, stateDir));
  if (opener.exitCode === null) await Promise.race([once(opener, "exit"), sleep(FAILS_WITHIN_MS)]);
  if (opener.exitCode) throw new Error(`${opener.spawnfile} exited with ${opener.exitCode}`);
}
