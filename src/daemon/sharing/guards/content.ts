/** What in a note's text keeps it from being published. */
import { createHash } from "node:crypto";
import { findSecrets } from "../../../common/secrets.ts";
import { lineAt } from "../../text/lines.ts";

interface HeldSecrets {
  /** The kind and the line of the first secret. Lines count from 1. */
  kind: string;
  line: number;
  /** Of all the secrets found, so that allowing them does not allow a new one. */
  digest: string;
}

export function heldSecrets(text: string): HeldSecrets | undefined {
  const secrets = findSecrets(text).filter(({ certain }) => certain);
  const [first] = secrets;
  if (!first) return undefined;
  const values = new Set(secrets.map(({ start, end }) => text.slice(start, end).replace(/\s/g, "")));
  const digest = createHash("sha256")
    .update([...values].sort().join("\n"))
    .digest("hex");
  return { kind: first.kind, line: lineAt(text, first.start), digest };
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
