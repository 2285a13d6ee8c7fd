/** Finds what must not be published unasked. Every repetition is bounded or anchored, so a scan takes linear time. */
import { createHash } from "node:crypto";
import { lineAt } from "../../text/lines.ts";

export interface Secret {
  /** Worded to follow "holds": "a private key". */
  kind: string;
  /** Of the first secret, counted from 1. */
  line: number;
  /** Of all the secrets found, so that allowing them does not allow a new one. */
  digest: string;
}

const token = (form: RegExp) => new RegExp(`(?<![A-Za-z0-9])(?<![\\w-]-)(${form.source})`, "g");

/** Group 1 is the secret. */
const FORMS: readonly (readonly [string, RegExp])[] = [
  // The key may be indented, quoted, in a JSON string or led by headers. Its label alone is only talk about keys.
  [
    "a private key",
    /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----)[\s\S]){0,300}?([A-Za-z0-9+/]{40}[A-Za-z0-9+/=\s\\>]{0,16384})/g,
  ],
  ["a private key", token(/AGE-SECRET-KEY-1[A-Z0-9]{58}/)],
  ["a private key", /Private-Lines: \d{1,4}\s{1,20}([A-Za-z0-9+/]{40}[A-Za-z0-9+/=\s]{0,16384})/g],
  ["an AWS access key", token(/(?:AKIA|ASIA)[A-Z2-7]{16}(?![A-Za-z0-9])/)],
  ["an AWS secret key", /secret_?access_?key["'`\s:=]{1,10}([A-Za-z0-9+/]{40})(?![A-Za-z0-9+/])/gi],
  ["a GitHub token", token(/gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{60,255}/)],
  ["a GitLab token", token(/gl(?:pat|dt|rt|ptt)-[\w-]{20,255}/)],
  ["a Slack token", token(/xox[abeprs]-\d{1,15}-[A-Za-z0-9-]{20,255}|xapp-\d-[A-Za-z0-9-]{30,255}/)],
  ["a Slack webhook", /hooks\.slack\.com\/services\/T\w{6,14}\/B\w{6,14}\/([A-Za-z0-9]{20,40})/g],
  ["an Anthropic key", token(/sk-ant-[a-z]{2,8}\d\d-[\w-]{40,255}/)],
  ["an OpenAI key", token(/sk-(?:proj|svcacct|admin)-[\w-]{40,255}|sk-[A-Za-z0-9]{32,255}/)],
  ["an OpenRouter key", token(/sk-or-v1-[0-9a-f]{64}/)],
  ["a Google key", token(/AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{50,2048}/)],
  ["a Stripe key", token(/[sr]k_live_[A-Za-z0-9]{20,255}/)],
  ["an npm token", token(/npm_[A-Za-z0-9]{36}/)],
  ["a PyPI token", token(/pypi-AgE[\w-]{50,1024}/)],
  ["a Hugging Face token", token(/hf_[A-Za-z0-9]{34,40}/)],
  ["a SendGrid key", token(/SG\.[\w-]{22}\.[\w-]{43}/)],
  ["a DigitalOcean token", token(/do[opr]_v1_[0-9a-f]{64}/)],
  ["a HashiCorp Vault token", token(/hv[sb]\.[\w-]{24,512}/)],
  ["a Tailscale key", token(/tskey-[a-z]{3,8}-[A-Za-z0-9]{8,20}-[A-Za-z0-9]{20,64}/)],
  ["a JSON web token", token(/eyJ[\w-]{10,1024}\.eyJ[\w-]{10,8192}\.[\w-]{40,1024}/)],
  ["an Azure storage key", /AccountKey=([A-Za-z0-9+/]{86}==)/g],
];

/** Documentation fills a token's form with a word or a few repeated characters. */
function isPlaceholder(secret: string): boolean {
  const start = secret.slice(0, 100);
  return /EXAMPLE|[Ee]xample|(?:your|YOUR)[_-]|[xX]{8}/.test(start) || new Set(secret.slice(-16)).size < 3;
}

/** Never returns any part of a secret. */
export function findSecret(text: string): Secret | undefined {
  const found = new Set<string>();
  let first: { kind: string; index: number } | undefined;
  for (const [kind, form] of FORMS) {
    for (const { 1: match = "", index } of text.matchAll(form)) {
      const secret = match.replace(/\s/g, "");
      if (isPlaceholder(secret.slice(0, 400))) continue;
      found.add(secret);
      if (!first || index < first.index) first = { kind, index };
    }
  }
  if (!first) return undefined;
  const digest = createHash("sha256")
    .update([...found].sort().join("\n"))
    .digest("hex");
  return { kind: first.kind, line: lineAt(text, first.index), digest };
}

/** A whole block of git's conflict markers. It counts in a code fence too, since git writes them there as well. */
export function hasGitMarkers(text: string): boolean {
  const expected = "<=>";
  let seen = 0;
  for (const [marker] of text.matchAll(/(?<=^\uFEFF?)(?:<{7,}(?= |$)|={7,}$|>{7,}(?= |$))/gm)) {
    if (marker[0] === expected[seen] && ++seen === expected.length) return true;
  }
  return false;
}
