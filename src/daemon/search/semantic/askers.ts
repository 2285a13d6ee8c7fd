/** The access policies of the callers that have searched. A note goes to an endpoint only if one of them may see it. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { Access } from "../../vault/access.ts";

const MAX_POLICIES = 32;
const Globs = z.array(z.string());
const Saved = z.array(z.array(z.object({ readOnly: z.boolean(), hiddenPaths: Globs, writablePaths: Globs })));

function anyOf(policies: readonly Access[]): (path: string) => boolean {
  return (path) => policies.some((access) => access.canSee(path));
}

export class Askers {
  private readonly file: string;
  private readonly asked = new Map<string, Access>();

  constructor(file: string) {
    this.file = file;
  }

  /** What the last run's callers may see, which counts until somebody asks in this one. */
  resumed(): ((path: string) => boolean) | undefined {
    try {
      return anyOf(Saved.parse(JSON.parse(readFileSync(this.file, "utf8"))).map((layers) => new Access(layers)));
    } catch {
      return undefined;
    }
  }

  /** Returns what may now be sent, if this policy is new. */
  add(access: Access): ((path: string) => boolean) | undefined {
    const key = JSON.stringify(access.layers);
    if (this.asked.has(key)) return undefined;
    this.asked.set(key, access);
    for (const old of [...this.asked.keys()].slice(0, -MAX_POLICIES)) this.asked.delete(old);
    try {
      mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      writeFileSync(this.file, `[${[...this.asked.keys()].join()}]`, { mode: 0o600 });
    } catch {
      // Without this file, a restarted daemon learns the policies from its first query.
    }
    return anyOf([...this.asked.values()]);
  }
}
