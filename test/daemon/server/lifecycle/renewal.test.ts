import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { rotateIdentity } from "../../../../src/common/security/identity.ts";
import { sandbox } from "../../../support/sandbox.ts";

const DAY_MS = 86_400_000;

test("a certificate that comes within 30 days of expiry is renewed, and an open relay follows", async () => {
  const box = await sandbox({ files: { "bees.md": "They swarm.\n" } });
  const old = await rotateIdentity(box.state, Date.now() - 367 * DAY_MS + 70_000);
  await box.serve();
  const { call } = await box.relay();
  do expect((await call("vault_search", { query: "swarm" })).text).toContain("bees");
  while (box.certificate() === old.certificate);
  expect((await call("vault_search", { query: "swarm" })).text).toContain("bees");
  const { validFrom, validTo } = new X509Certificate(box.certificate());
  expect(Date.parse(validFrom)).toBeLessThan(Date.now());
  expect(Date.parse(validTo)).toBeGreaterThan(Date.now() + 390 * DAY_MS);
  expect(box.token()).toBe(old.token);
});
