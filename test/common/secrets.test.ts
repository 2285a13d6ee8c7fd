import { createHash, generateKeyPairSync } from "node:crypto";
import { expect, it } from "vitest";
import { findSecrets, maskSecrets } from "../../src/common/secrets.ts";
import { hasGitMarkers, heldSecrets } from "../../src/daemon/sharing/guards/content.ts";

/** Secrets are made here, so that none stands in the repository. */
const noise = (length, seed = "") => createHash("sha512").update(seed).digest("hex").slice(0, length);
const pem = () => generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });

it.each([
  ["a GitHub token", `ghp_${noise(36)}`],
  ["a GitLab token", `glpat-${noise(20)}`],
  [
    "an AWS access key",
    `AKIA${noise(16)
      .toUpperCase()
      .replace(/[0189]/g, "Q")}`,
  ],
  ["an AWS secret key", `aws_secret_access_key = ${noise(40)}`],
  ["a Slack token", `xoxb-123456-${noise(30)}`],
  ["an Anthropic key", `sk-ant-api03-${noise(90)}`],
  ["an OpenAI key", `sk-proj-${noise(90)}`],
  ["a Google key", `AIza${noise(35)}`],
  ["a Stripe key", `sk_live_${noise(24)}`],
  ["an npm token", `npm_${noise(36)}`],
  ["a Shopify token", `shpat_${noise(32)}`],
  ["a password in a URL", `postgres://app:${noise(20)}@db.internal/app`],
  ["a password", `DB_PASSWORD=${noise(16)}`],
  ["a key or token", `Authorization: Bearer ${noise(40)}`],
  ["a JSON web token", `Bearer eyJ${noise(30)}.eyJ${noise(80)}.${noise(43)}`],
])("finds %s, and tells only its kind and line", (kind, secret) => {
  expect(heldSecrets(`# Setup\r\n\r\nUse "${secret}".`)).toEqual({
    kind,
    line: 3,
    digest: expect.stringMatching(/^[0-9a-f]{64}$/),
  });
  const masked = maskSecrets(`Use "${secret}".`);
  expect(masked).toContain(`[masked: ${kind}]`);
  expect(masked).not.toMatch(/[0-9a-f]{10}/i);
  expect(maskSecrets(masked)).toBe(masked);
});

it("finds a private key, also quoted or in JSON", () => {
  const key = pem();
  for (const text of [key, key.replace(/^/gm, "> "), JSON.stringify({ key })]) {
    expect(heldSecrets(text)).toMatchObject({ kind: "a private key", line: text.split("\n", 2).length });
  }
});

it("passes talk about secrets and placeholders", () => {
  const texts = [
    `${pem().split("\n")[0]}\n...`,
    `ghp_${"x".repeat(36)}`,
    `AKIA${"IOSFODNN7"}EXAMPLE`,
    `task-${noise(40)}`,
  ];
  expect(texts.filter(heldSecrets)).toEqual([]);
});

it("changes the digest with a new secret, but not with the text around it", () => {
  const [key, token] = [pem(), `ghp_${noise(36)}`];
  const { digest } = heldSecrets(`${key}${token}`);
  expect(heldSecrets(`${token}\nMore\n${key.replaceAll("\n", "\r\n")}`).digest).toBe(digest);
  expect(heldSecrets(`${key}${token} ghp_${noise(36, "new")}`).digest).not.toBe(digest);
  expect(heldSecrets(`${pem()}${token}`).digest).not.toBe(digest);
});

it("knows git's markers from an underline or a quote", () => {
  const block = ["<".repeat(7), " HEAD\na\n", "=".repeat(7), "\nb\n", ">".repeat(7), " main\n"].join("");
  expect([block, `\uFEFF${block.replaceAll("\n", "\r\n")}`].map(hasGitMarkers)).toEqual([true, true]);
  expect(["Title\n=======\n>>>>>>> deep\n", block.replace(/^/gm, " ")].map(hasGitMarkers)).toEqual([false, false]);
});

it("masks a weak password, but holds no note back for it", () => {
  const text = "Log in with password: hunter2 at postgres://postgres:postgres@localhost/app";
  expect(maskSecrets(text)).toBe(
    "Log in with password: [masked: a password] at postgres://postgres:[masked: a password in a URL]@localhost/app",
  );
  expect(heldSecrets(text)).toBeUndefined();
});

it("leaves code that only handles secrets as it is", () => {
  const code = "password: string;\npassword = input.value\nPASSWORD=$DB_PASS\ntoken = process.env.GITHUB_TOKEN";
  expect(findSecrets(code)).toEqual([]);
});

it("masks all of a private key, and names a labelled token once, by its form", () => {
  const key = pem();
  expect(maskSecrets(`${key}token=ghp_${noise(36)}`)).toBe(
    `${key.replace(/\n.*\n/, "\n[masked: a private key]\n")}token=[masked: a GitHub token]`,
  );
});
