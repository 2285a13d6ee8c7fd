/**
 * The one detector of secrets, for what sharing publishes and what conversations record.
 * Every repetition is bounded or anchored, so a scan takes linear time.
 */

export interface Secret {
  /** Worded to follow "holds": "a private key". */
  kind: string;
  start: number;
  end: number;
  /** False where only a label suggests a secret. Masking it costs nothing, but it is no ground to refuse a text. */
  certain: boolean;
}

const token = (form: RegExp) => new RegExp(`(?<![A-Za-z0-9])(?<![\\w-]-)(${form.source})`, "dg");

/** Group 1 is the secret. */
const FORMS: readonly (readonly [string, RegExp])[] = [
  // The key may be indented, quoted, in a JSON string or led by headers. Its label alone is only talk about keys.
  [
    "a private key",
    /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----)[\s\S]){0,300}?([A-Za-z0-9+/]{40}[A-Za-z0-9+/=\s\\>]{0,16384})/dg,
  ],
  ["a private key", token(/AGE-SECRET-KEY-1[A-Z0-9]{58}/)],
  ["a private key", /Private-Lines: \d{1,4}\s{1,20}([A-Za-z0-9+/]{40}[A-Za-z0-9+/=\s]{0,16384})/dg],
  ["an AWS access key", token(/(?:AKIA|ASIA)[A-Z2-7]{16}(?![A-Za-z0-9])/)],
  ["an AWS secret key", /secret_?access_?key["'`\s:=]{1,10}([A-Za-z0-9+/]{40})(?![A-Za-z0-9+/])/dgi],
  ["a GitHub token", token(/gh[pousr]_[A-Za-z0-9]{36,255}|github_pat_\w{60,255}/)],
  ["a GitLab token", token(/gl(?:pat|dt|rt|ptt)-[\w-]{20,255}/)],
  ["a Slack token", token(/xox[abeprs]-\d{1,15}-[A-Za-z0-9-]{20,255}|xapp-\d-[A-Za-z0-9-]{30,255}/)],
  ["a Slack webhook", /hooks\.slack\.com\/services\/T\w{6,14}\/B\w{6,14}\/([A-Za-z0-9]{20,40})/dg],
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
  ["an Azure storage key", /AccountKey=([A-Za-z0-9+/]{86}==)/dg],
  ["a Shopify token", token(/shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}/)],
  ["a Linear key", token(/lin_api_[A-Za-z0-9]{40}/)],
  ["a Notion token", token(/ntn_\d{11}[A-Za-z0-9]{35}/)],
  ["a Groq key", token(/gsk_[A-Za-z0-9]{52}/)],
  ["a Databricks token", token(/dapi[0-9a-f]{32}(?![A-Za-z0-9])/)],
  ["a Docker token", token(/dckr_pat_[\w-]{27,64}/)],
  ["a Grafana token", token(/glsa_[A-Za-z0-9]{32}_[0-9a-f]{8}/)],
  ["a 1Password token", token(/ops_eyJ[\w+/=-]{100,4096}/)],
];

/** Here only the surroundings say that group 1 is a secret, and it may as well be an example or the name of a variable. */
const LABELLED: readonly (readonly [string, RegExp])[] = [
  ["a password in a URL", /:\/\/[^\s:/@]{0,100}:([^\s/@]{3,200})@/dg],
  [
    "a password",
    /pass(?:word|wd|phrase)(?:\\?["']|\*\*)?[ \t]{0,3}[:=](?:\*\*)?[ \t]{0,3}\\?["'`]?([^\s"'`\\]{4,200})/dgi,
  ],
  [
    "a key or token",
    /(?:api[_ -]?key|secret(?:[_-]?key)?|token)(?:\\?["'])?[ \t]{0,3}[:=][ \t]{0,3}\\?["'`]?([\w+/=.~-]{16,2048})/dgi,
  ],
  ["a key or token", /Authorization["']?: {0,3}["']?(?:Bearer|Basic|Token) ([\w+/=.~-]{12,8192})/dgi],
];

/** Documentation fills a token's form with a word or a few repeated characters. */
function isPlaceholder(secret: string): boolean {
  const start = secret.slice(0, 100);
  return /EXAMPLE|[Ee]xample|(?:your|YOUR)[_-]|[xX]{8}/.test(start) || new Set(secret.slice(-16)).size < 3;
}

/** A variable, a call, a type or a mask stands where the secret would. */
function isCode(value: string): boolean {
  return /^(?:[$<{[%(]|[A-Za-z_][\w.]*[([]|[A-Za-z_]+(?:\.[A-Za-z_]+)+[,;)]*$|(?:string|null|none|true|false)\W*$)/i.test(
    value,
  );
}

/** People's words and names seldom go back and forth between letters and digits. */
function looksGenerated(value: string): boolean {
  return value.length >= 12 && (value.match(/[A-Za-z]\d|\d[A-Za-z]/g)?.length ?? 0) >= 3;
}

function* matches(text: string, forms: typeof FORMS): Iterable<Omit<Secret, "certain"> & { value: string }> {
  for (const [kind, form] of forms) {
    for (const { 1: match = "", indices } of text.matchAll(form)) {
      const [start = 0] = indices?.[1] ?? [];
      const value = match.replace(/\s/g, "");
      if (!isPlaceholder(value.slice(0, 400))) yield { kind, start, end: start + match.trimEnd().length, value };
    }
  }
}

/** In the order of the text, without overlaps. The result holds no part of any secret. */
export function findSecrets(text: string): Secret[] {
  const found = Array.from(matches(text, FORMS), ({ value: _, ...place }) => ({ ...place, certain: true }));
  for (const { value, ...place } of matches(text, LABELLED)) {
    if (!isCode(value)) found.push({ ...place, certain: looksGenerated(value) });
  }
  const secrets: Secret[] = [];
  // The sort is stable, so of two that start together the known form gives the name.
  for (const secret of found.sort((a, b) => a.start - b.start)) {
    const last = secrets.at(-1);
    if (!last || secret.start >= last.end) secrets.push(secret);
    else Object.assign(last, { end: Math.max(last.end, secret.end), certain: last.certain || secret.certain });
  }
  return secrets;
}

/** Puts the kind in each secret's place, as in "[masked: a GitHub token]". Masking a second time changes nothing. */
export function maskSecrets(text: string): string {
  let masked = "";
  let at = 0;
  for (const { kind, start, end } of findSecrets(text)) {
    masked += `${text.slice(at, start)}[masked: ${kind}]`;
    at = end;
  }
  return masked + text.slice(at);
}
