import { execFileSync } from "node:child_process";
import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { credentialFiles } from "../../../src/common/security/credentials.ts";
import { ensureIdentity, rotateIdentity } from "../../../src/common/security/identity.ts";
import { tempFolder } from "../../support/files.ts";

const DAY_MS = 86_400_000;

test("the first start makes an owner-only identity for the loopback address, and later starts keep it", async () => {
  const state = tempFolder({ "daemon.token": "a".repeat(43) });
  const identity = await ensureIdentity(state);
  expect(identity.token).toMatch(/^(?!a+$)[\w-]{43}$/);
  expect(readdirSync(state).map((name) => statSync(join(state, name)).mode & 0o777)).toEqual(Array(4).fill(0o600));
  const certificate = new X509Certificate(identity.certificate);
  expect(certificate).toMatchObject({ subject: "CN=hive-daemon", subjectAltName: "IP Address:127.0.0.1", ca: false });
  expect(certificate.verify(certificate.publicKey)).toBe(true);
  expect(identity.expiresAt - Date.parse(certificate.validFrom)).toBe(397 * DAY_MS);
  expect(await ensureIdentity(state)).toEqual(identity);
});

test.each([398, -2])(
  "a certificate out of date by the clock (%i days on) is renewed with the same token",
  async (days) => {
    const state = tempFolder();
    const old = await ensureIdentity(state);
    const renewed = await ensureIdentity(state, Date.now() + days * DAY_MS);
    expect(renewed.token).toBe(old.token);
    expect(renewed.fingerprint).not.toBe(old.fingerprint);
  },
);

test("missing, damaged or exposed material is refused and left as it is, until a rotation replaces all", async () => {
  const state = tempFolder();
  const old = await ensureIdentity(state);
  const { token, key, certificate } = credentialFiles(state);
  const harms = [rmSync, (file) => writeFileSync(file, "junk"), (file) => chmodSync(file, 0o640)];
  for (const file of [token, key, certificate]) {
    const content = readFileSync(file);
    for (const harm of harms) {
      harm(file);
      const refusal = { code: "BAD_IDENTITY", message: expect.stringContaining(file) };
      await expect(ensureIdentity(state)).rejects.toMatchObject(refusal);
      writeFileSync(file, content);
      chmodSync(file, 0o600);
    }
  }
  expect(await ensureIdentity(state)).toEqual(old);
  writeFileSync(key, generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }));
  await expect(ensureIdentity(state)).rejects.toThrow("is not the certificate's key");
  const rotated = await rotateIdentity(state);
  for (const part of ["token", "key", "fingerprint"]) expect(rotated[part]).not.toBe(old[part]);
});

test("an ECDSA identity from the Python Hive keeps working", async () => {
  const state = tempFolder({ "identity.state": "hive-identity-v1", "daemon.token": `${"t".repeat(43)}\r\n` });
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 90 -subj /CN=hive-daemon " +
    "-addext subjectAltName=IP:127.0.0.1 -keyout daemon.key -out daemon.crt";
  execFileSync("openssl", request.split(" "), { cwd: state, stdio: "pipe" });
  for (const name of readdirSync(state)) chmodSync(join(state, name), 0o600);
  const certificate = readFileSync(join(state, "daemon.crt"), "utf8");
  expect(await ensureIdentity(state)).toMatchObject({ certificate, token: "t".repeat(43) });
});

test("a certificate is renewed from 30 days before its expiry, and no sooner", async () => {
  const state = tempFolder();
  const old = await ensureIdentity(state);
  expect(old.expiresAt - old.renewAt).toBe(30 * DAY_MS);
  expect(await ensureIdentity(state, old.renewAt - 1)).toEqual(old);
  const renewed = await ensureIdentity(state, old.renewAt);
  expect(renewed.token).toBe(old.token);
  expect(renewed.renewAt).toBeGreaterThan(old.expiresAt);
});

test("a renewal that was cut short between the key and the certificate is finished by the next start", async () => {
  const state = tempFolder();
  const [old, next] = [await ensureIdentity(state), await ensureIdentity(tempFolder())];
  const { key, pending } = credentialFiles(state);
  writeFileSync(pending, next.key + next.certificate, { mode: 0o600 });
  writeFileSync(key, next.key);
  expect(await ensureIdentity(state)).toEqual({ ...next, token: old.token });
  expect(readdirSync(state)).toHaveLength(4);
});
