import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/common/settings/load.ts";
import { carry } from "../../src/service/environment.ts";
import { tempFolder } from "../support/files.ts";

function carried(shell, file = {}) {
  const env = { HOME: tempFolder(), ...shell };
  return { ...carry(loadSettings(env), env, file), home: env.HOME };
}

test("settings, AWS keys, proxies and PATH are carried, and no value is shown", () => {
  const { variables, notes, home } = carried({
    VAULT_PATH: "~/notes",
    HIVE_VAULT_SCOPES: '{\n"projects": "p"\n}',
    HIVE_PROFILE: "work",
    AWS_SECRET_ACCESS_KEY: "hush",
    https_proxy: "http://proxy.example",
    PATH: "/opt/git/bin:.:/usr/bin",
    EDITOR: "vi",
  });
  expect(variables).toEqual({
    HIVE_VAULT_PATH: join(home, "notes"),
    HIVE_VAULT_SCOPES: '{"projects":"p"}',
    AWS_SECRET_ACCESS_KEY: "hush",
    HTTPS_PROXY: "http://proxy.example",
    PATH: "/opt/git/bin:/usr/bin",
  });
  expect(notes.join()).not.toContain("hush");
});

test("a caller's restrictions are carried and announced, and add to what the file hides", () => {
  const { variables, notes } = carried({ HIVE_READ_ONLY: "1", HIVE_HIDDEN_PATHS: "a,b" }, { HIVE_HIDDEN_PATHS: "b,c" });
  expect(variables).toEqual({ HIVE_READ_ONLY: "1", HIVE_HIDDEN_PATHS: "b,c,a" });
  expect(notes.join()).toContain("restricted by HIVE_READ_ONLY, HIVE_HIDDEN_PATHS");
});

test("a caller's settings that restrict nothing are not carried", () => {
  const shell = { HIVE_READ_ONLY: "false", HIVE_CLIENT_RECONNECT_WINDOW_S: "1" };
  expect(carried(shell, { HIVE_READ_ONLY: "true" }).variables).toEqual({});
});

test("new AWS keys clear the session token of the old ones", () => {
  const { variables } = carried({ AWS_ACCESS_KEY_ID: "new" }, { AWS_ACCESS_KEY_ID: "old", AWS_SESSION_TOKEN: "old" });
  expect(variables).toEqual({ AWS_ACCESS_KEY_ID: "new", AWS_SESSION_TOKEN: "" });
});

test("a relative path to AWS settings or certificates is carried as an absolute one", () => {
  const { variables } = carried({ AWS_CONFIG_FILE: "aws/config", SSL_CERT_FILE: "ca.pem", AWS_PROFILE: "work" });
  expect(variables).toEqual({
    AWS_CONFIG_FILE: resolve("aws/config"),
    SSL_CERT_FILE: resolve("ca.pem"),
    AWS_PROFILE: "work",
  });
});
