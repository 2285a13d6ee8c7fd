/** Documents over a real vault, writer and database. Outside saves are announced by hand, as the watcher would. */
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ChangeSet } from "@codemirror/state";
import { onTestFinished } from "vitest";
import { Documents } from "../../../../src/daemon/editor/documents/documents.ts";
import { Access } from "../../../../src/daemon/vault/access.ts";
import { Vault } from "../../../../src/daemon/vault/vault.ts";
import { Journal } from "../../../../src/daemon/vault/write/journal.ts";
import { Writer } from "../../../../src/daemon/vault/write/writer.ts";
import { tempFolder } from "../../../support/files.ts";
import { silent, testSettings } from "../../../support/parts.ts";

export const origin = { author: "test", via: "tool", access: new Access([]) };

export const type = (document, spec, clientID = "tab") =>
  document.push(document.version, [{ clientID, changes: ChangeSet.of(spec, document.text.length).toJSON() }]);

export const edit = (document, plan, options = {}) =>
  document.edit({ kind: "agent", name: "Ada" }, plan, { result: () => undefined, ...options });

export async function rig(files = {}, env = {}) {
  const root = tempFolder(files);
  const settings = testSettings(root, { HIVE_EDITOR_AUTOSAVE_S: "3600", ...env });
  const journal = new Journal(settings.stateDir, root, silent);
  const self = {
    root,
    settings,
    read: (path) => readFileSync(join(root, path), "utf8"),
    announce: (path) => self.vault.changes.announce({ path, origin: "outside" }),
    outside(path, content) {
      writeFileSync(join(root, path), content);
      self.announce(path);
    },
    async restart(meanwhile = () => {}) {
      await stop();
      meanwhile();
      await start();
    },
    /** The files as a kill at this moment would leave them. */
    image() {
      const image = tempFolder();
      cpSync(root, join(image, "vault"), { recursive: true });
      cpSync(settings.stateDir, join(image, "state"), { recursive: true, filter: isEditors });
      return image;
    },
    /** Like `crash`, but the vault's files stay the very same ones, as no last save is let through. */
    kill(meanwhile) {
      const image = self.image();
      self.writer.change = () => Promise.reject(new Error("killed"));
      return self.restart(() => {
        cpSync(join(image, "state"), settings.stateDir, { recursive: true });
        meanwhile();
      });
    },
    crash: (image = self.image(), meanwhile = () => {}) =>
      self.restart(() => {
        rmSync(root, { recursive: true });
        cpSync(join(image, "vault"), root, { recursive: true });
        cpSync(join(image, "state"), settings.stateDir, { recursive: true });
        meanwhile();
      }),
  };
  const isEditors = (path) => path === settings.stateDir || /editor\.db(-wal)?$/.test(path);
  async function start() {
    self.vault = new Vault(settings);
    self.writer = new Writer({ settings, vault: self.vault, journal, log: silent });
    const notebook = { beforeAccess: (flush) => Object.assign(self, { flushWorkspace: flush }) };
    self.documents = new Documents({ settings, log: silent, vault: self.vault, writer: self.writer, notebook });
    await self.documents.start();
  }
  async function stop() {
    await self.documents.close();
    await self.writer.close();
  }
  onTestFinished(async () => {
    await stop();
    journal.close();
  });
  await start();
  return self;
}
