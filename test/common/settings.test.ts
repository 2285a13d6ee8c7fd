import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { readEnvFile, updateEnvFile } from "../../src/common/settings/env-file.ts";
import { loadSettings } from "../../src/common/settings/load.ts";
import { derivePort, userIdentity } from "../../src/common/system/port.ts";
import { tempFolder } from "../support/files.ts";

const load = (env = {}, file = "", flags = {}) =>
  loadSettings({ HOME: tempFolder({ ".config/hive/hive.env": file }), ...env }, flags);

it("defaults to the Python Hive's places", () => {
  const settings = load();
  expect(settings).toMatchObject({
    vaultPath: join(settings.home, "Projects/knowledge"),
    stateDir: join(settings.home, ".local/share/hive"),
    cacheDir: join(settings.home, ".cache/hive"),
    port: derivePort(userIdentity()),
  });
  expect([...settings.vaultScopes.values()]).toEqual(["10_projects", "00_meta", "50_work", "80_agents"]);
});

it("prefers a flag, then the environment, then hive.env", () => {
  const file = "HIVE_VAULT_PATH=/file";
  expect(load({ HIVE_VAULT_PATH: "/env" }, file, { vault: "/flag" }).vaultPath).toBe("/flag");
  expect(load({ HIVE_VAULT_PATH: "/env", VAULT_PATH: "/old" }, file).vaultPath).toBe("/env");
  expect(load({ VAULT_PATH: "/old" }, file).vaultPath).toBe("/old");
  expect(load({ HIVE_VAULT_PATH: "" }, file).vaultPath).toBe("/file");
});

it("keeps a profile's settings, state and port apart", () => {
  const settings = load({ HIVE_PROFILE: "Work" }, "HIVE_READ_ONLY=1");
  expect(settings).toMatchObject({
    readOnly: false,
    stateDir: join(settings.home, ".local/share/hive-work"),
    port: derivePort(userIdentity(), "work"),
  });
});

it("moves the state folder and the log with HIVE_DB_PATH", () => {
  expect(load({ HIVE_DB_PATH: "/state/w.db" })).toMatchObject({ stateDir: "/state", logPath: "/state/hive.log" });
});

it.each([
  ["HIVE_DAEMON_PORT", "65536"],
  ["HIVE_LOCK_TIMEOUT_S", "0"],
  ["HIVE_READ_ONLY", "maybe"],
  ["HIVE_PROFILE", "../x"],
  ["HIVE_VAULT_SCOPES", "{"],
  ["HIVE_VAULT_SCOPES", '{"a":"x","b":"x/"}'],
  ["HIVE_VAULT_SCOPES", '{"a":"../x"}'],
  ["HIVE_VAULT_SCOPES", '{"a":"/x"}'],
  ["HIVE_VAULT_SCOPES", '{"a":""}'],
])("refuses %s=%s by name", (name, value) => {
  expect(() => load({ [name]: value })).toThrow(name);
});

it("never repeats a URL's password", () => {
  expect(() => load({ HIVE_WORKER_BASE_URL: "http://u:secret@127.0.0.1" })).toThrow(/^(?!.*secret).*WORKER_BASE_URL/);
});

it("warns of a bad commit tick and uses the default", () => {
  expect(load({ HIVE_COMMIT_TICK_S: "-1" })).toMatchObject({ commitTickS: 1, warnings: [expect.any(String)] });
});

it("splits globs at commas outside braces", () => {
  expect(load({ HIVE_HIDDEN_PATHS: "a, {b,c}/*.md," }).hiddenPaths).toEqual(["a", "{b,c}/*.md"]);
});

it.each(["utf8", "utf16le"])("reads a %s hive.env with a BOM, CRLF, comments and quotes", (encoding) => {
  const text = '\uFEFFexport hive_vault_path = "/my notes/日本" # mine\r\n# comment\r\nHIVE_READ_ONLY=Yes\r\n';
  expect(load({}, Buffer.from(text, encoding))).toMatchObject({ vaultPath: "/my notes/日本", readOnly: true });
});

it("names the bad line of hive.env", () => {
  expect(() => load({}, 'A=1\nB="open')).toThrow(/hive\.env, line 2/);
});

it("reads back any value that it writes to hive.env, and keeps the other lines", () => {
  const file = join(tempFolder({ "hive.env": "# mine\nA=old\nB=2\n" }), "hive.env");
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."a \t\"'\\$`#=日\u2028") }), (value) => {
      updateEnvFile(file, { A: value });
      expect(readEnvFile(file)).toEqual({ A: value, B: "2" });
    }),
  );
  expect(readFileSync(file, "utf8")).toMatch(/^# mine\n/);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

it("refuses to write half of a character, which would read back as another", () => {
  expect(() => updateEnvFile(join(tempFolder(), "hive.env"), { A: "\ud800" })).toThrow("half of a character");
});

it("reads past a long run of spaces, and a comment that holds a line separator", () => {
  const spaced = `a${" ".repeat(500_000)}b`;
  const folder = tempFolder({ "hive.env": `A=${spaced} \nB=1 # x\u2028y\nC="1" # x\u2028y` });
  expect(readEnvFile(join(folder, "hive.env"))).toEqual({ A: spaced, B: "1", C: "1" });
});
