import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mismatch } from "../../src/client/settings-mismatch.ts";
import { bindingOf, storeName } from "../../src/common/instance.ts";
import { loadSettings } from "../../src/common/settings/load.ts";
import { tempFolder } from "../support/files.ts";

const settings = (flags, env = {}) => loadSettings({ HOME: process.env.HOME, ...env }, flags);

test("a folder behind a link has one name before and after it is made", () => {
  const top = tempFolder({ "real/keep": "" });
  symlinkSync(join(top, "real"), join(top, "link"));
  const name = () => storeName(settings({ store: join(top, "link/a/store") }));
  expect(name()).toBe(join(top, "real/a/store"));
  mkdirSync(join(top, "real/a/store"), { recursive: true });
  expect(name()).toBe(join(top, "real/a/store"));
});

test("a bucket is named with its prefix and its endpoint", () => {
  expect(storeName(settings({ bucket: "b" }))).toBe("s3://b/slivingdoc");
  const elsewhere = settings({ bucket: "b", prefix: "", endpoint: "HTTP://LOCALHOST:9000/" });
  expect(storeName(elsewhere)).toBe("s3://b at http://localhost:9000 (us-east-1)");
});

test("a client that was given another notebook refuses the daemon, and one with only an AWS region does not", () => {
  const status = { mode: "foreground", binding: bindingOf(settings({ bucket: "ours" })) };
  expect(mismatch(settings({ bucket: "theirs" }), status)?.message).toMatch(/s3:\/\/theirs.*s3:\/\/ours.*HIVE_PROFILE/);
  expect(mismatch(settings({ bucket: "ours" }), status)).toBeUndefined();
  expect(mismatch(settings({}, { AWS_REGION: "eu-west-1" }), status)).toBeUndefined();
});
