import { createHash } from "node:crypto";
import type { AccessRules } from "../../../common/protocol/daemon.ts";
import { randomSecret } from "../../../common/protocol/editor-auth.ts";

const MOST_PASSES = 1024;

/** Looking up a digest takes a time that says nothing of the pass. */
const digest = (pass: string) => createHash("sha256").update(pass).digest("base64");

/** Secrets that each stand for an access policy. They are never stored, so they end with the run. */
export class Passes {
  readonly #lifetimeMs: number;
  readonly #issued = new Map<string, { access: AccessRules[]; expires: number }>();

  constructor(lifetimeMs = Number.POSITIVE_INFINITY) {
    this.#lifetimeMs = lifetimeMs;
  }

  issue(access: AccessRules[]): string {
    const [oldest] = this.#issued.keys();
    if (oldest && this.#issued.size >= MOST_PASSES) this.#issued.delete(oldest);
    const pass = randomSecret();
    this.#issued.set(digest(pass), { access, expires: Date.now() + this.#lifetimeMs });
    return pass;
  }

  check(pass: string): AccessRules[] | undefined {
    const issued = this.#issued.get(digest(pass));
    return issued && Date.now() < issued.expires ? issued.access : undefined;
  }

  spend(pass: string): AccessRules[] | undefined {
    const access = this.check(pass);
    this.#issued.delete(digest(pass));
    return access;
  }
}
