/** The variables in hive.env that are not Hive's own, but which a daemon with no login shell would lack. */
import { delimiter, isAbsolute } from "node:path";

type Variables = Readonly<Record<string, string | undefined>>;

const ADOPTED = /^(AWS_\w+|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/;
/** Together they name one account, so they come from one source. */
const AWS_ACCOUNT = /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE)$/;

/** `env` wins, in any letter case. Folders of the file's PATH go after those of `env`. */
export function adoptVariables(env: Variables, file: Variables): Variables {
  const merged = { ...env };
  const present = Object.keys(merged).filter((name) => merged[name]);
  const spelling = (wanted: string) => present.find((name) => name.toUpperCase() === wanted);
  const hasAccount = present.some((name) => AWS_ACCOUNT.test(name));
  for (const [name, value] of Object.entries(file)) {
    if (!value || !ADOPTED.test(name) || spelling(name) || (hasAccount && AWS_ACCOUNT.test(name))) continue;
    merged[name] = value;
  }
  // Nothing expands `$PATH` here, and a relative folder would run programs from the vault.
  const added = file.PATH?.split(delimiter).filter((folder) => isAbsolute(folder)) ?? [];
  if (added.length > 0) {
    const name = spelling("PATH") ?? "PATH";
    merged[name] = [...new Set([...(env[name] ? env[name].split(delimiter) : []), ...added])].join(delimiter);
  }
  return merged;
}
