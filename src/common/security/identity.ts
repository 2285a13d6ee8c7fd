/** The daemon's token, key and certificate: made once, checked at every start, replaced on request. */
import { createPrivateKey, generateKeyPair, randomBytes, X509Certificate } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { DAY_MS } from "../time.ts";
import { credentialFiles, damaged, readCredential, readToken } from "./credentials.ts";
import { isOwnerOnly, makePrivateFolder, writePrivateFile } from "./private-files.ts";

const MARKER = "hive-identity-v1";
const LIFETIME_MS = 397 * DAY_MS;
const RENEWAL_MS = 30 * DAY_MS;
const BACKDATING_MS = 60_000;

export interface Identity {
  token: string;
  /** PEM. */
  key: string;
  /** PEM. */
  certificate: string;
  /** SHA-256 of the certificate, as hexadecimal pairs between colons. */
  fingerprint: string;
  /** Milliseconds since the epoch. */
  expiresAt: number;
  /** From this time on, `ensureIdentity` renews the certificate. */
  renewAt: number;
}

/** Two files cannot be replaced at once, so the pair waits in one file until both are in place. */
function installPending(stateDir: string): void {
  const files = credentialFiles(stateDir);
  const [key, certificate] = readCredential(files.pending).split(/(?=-----BEGIN CERTIFICATE-----)/);
  if (!key || !certificate) throw damaged(files.pending, "does not hold a key and a certificate");
  writePrivateFile(files.key, key);
  writePrivateFile(files.certificate, certificate);
  rmSync(files.pending);
}

async function writeKeyAndCertificate(stateDir: string, now: number): Promise<void> {
  const [{ privateKey, publicKey }, { default: forge }] = await Promise.all([
    promisify(generateKeyPair)("rsa", {
      modulusLength: 2048,
      publicKeyEncoding: { type: "spki", format: "pem" },
      privateKeyEncoding: { type: "pkcs8", format: "pem" },
    }),
    import("node-forge"),
  ]);
  const certificate = forge.pki.createCertificate();
  const name = [{ name: "commonName", value: "hive-daemon" }];
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // The leading byte keeps the serial positive and free of padding, as DER demands.
  certificate.serialNumber = `01${randomBytes(15).toString("hex")}`;
  certificate.validity.notBefore = new Date(now - BACKDATING_MS);
  certificate.validity.notAfter = new Date(now - BACKDATING_MS + LIFETIME_MS);
  certificate.setSubject(name);
  certificate.setIssuer(name);
  // Hosts add this certificate to their trusted roots, so it must not be able to vouch for another.
  certificate.setExtensions([
    { name: "basicConstraints", cA: false, critical: true },
    { name: "extKeyUsage", serverAuth: true },
    { name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] },
  ]);
  certificate.sign(forge.pki.privateKeyFromPem(privateKey), forge.md.sha256.create());

  const pem = forge.pki.certificateToPem(certificate).replaceAll("\r\n", "\n");
  writePrivateFile(credentialFiles(stateDir).pending, privateKey + pem);
  installPending(stateDir);
}

function readPem<T>(file: string, what: string, parse: (pem: string) => T): { pem: string; parsed: T } {
  const pem = readCredential(file);
  try {
    return { pem, parsed: parse(pem) };
  } catch {
    throw damaged(file, `does not hold a ${what}`);
  }
}

/** Checks the identity as it is, and changes nothing. */
export function readIdentity(stateDir: string): Identity {
  const files = credentialFiles(stateDir);
  const token = readToken(stateDir);
  const key = readPem(files.key, "private key", createPrivateKey);
  const { pem, parsed } = readPem(files.certificate, "certificate", (text) => new X509Certificate(text));
  const exposed = [files.token, files.key, files.certificate].find((file) => !isOwnerOnly(file));
  if (exposed) throw damaged(exposed, "is not owner-only");
  if (!parsed.checkPrivateKey(key.parsed)) throw damaged(files.key, "is not the certificate's key");
  if (!parsed.checkIP("127.0.0.1")) throw damaged(files.certificate, "is not made out to 127.0.0.1");
  const expiresAt = Date.parse(parsed.validTo);
  const renewAt = expiresAt - RENEWAL_MS;
  return { token, key: key.pem, certificate: pem, fingerprint: parsed.fingerprint256, expiresAt, renewAt };
}

/** Replaces the token, the key and the certificate. No daemon may be running on this state folder. */
export async function rotateIdentity(stateDir: string, now = Date.now()): Promise<Identity> {
  const files = credentialFiles(stateDir);
  makePrivateFolder(stateDir);
  // Without the marker, the next start finishes a rotation that was cut short.
  rmSync(files.marker, { force: true });
  await writeKeyAndCertificate(stateDir, now);
  writePrivateFile(files.token, randomBytes(32).toString("base64url"));
  writePrivateFile(files.marker, MARKER);
  return readIdentity(stateDir);
}

/**
 * Makes the identity on the first start, and renews a certificate within 30 days of its expiry, keeping the token.
 * Material that is missing, damaged or exposed is refused: the user decides whether to replace it.
 */
export async function ensureIdentity(stateDir: string, now = Date.now()): Promise<Identity> {
  const files = credentialFiles(stateDir);
  if (!existsSync(files.marker)) return rotateIdentity(stateDir, now);
  if (existsSync(files.pending)) installPending(stateDir);
  const identity = readIdentity(stateDir);
  if (now >= Date.parse(new X509Certificate(identity.certificate).validFrom) && now < identity.renewAt) return identity;
  await writeKeyAndCertificate(stateDir, now);
  return readIdentity(stateDir);
}
