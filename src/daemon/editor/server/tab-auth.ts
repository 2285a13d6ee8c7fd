/** The editor's authentication: one-time tickets, the keys of open tabs, and their secrets for reconnecting. */
import { createHash } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import * as z from "zod";
import { errorCode } from "../../../common/errors.ts";
import type { AccessRules } from "../../../common/protocol/daemon.ts";
import { randomSecret } from "../../../common/protocol/editor-auth.ts";
import { writePrivateFile } from "../../../common/security/private-files.ts";

const MOST_TABS = 256;

const paths = z.array(z.string()).readonly();
const knownTab = z.object({
  tab: z.string(),
  secret: z.string(),
  port: z.int().min(1).max(65535),
  access: z.array(z.object({ readOnly: z.boolean(), hiddenPaths: paths, writablePaths: paths })),
});
export type KnownTab = z.output<typeof knownTab>;

/** The tabs that may come back, on disk so that the next run knows them too. */
export class KnownTabs {
  readonly #file: string;
  readonly #log: Logger;
  /** The tabs of earlier runs that have not come back yet. */
  #earlier: KnownTab[];
  #own: KnownTab[] = [];
  readonly #usedPorts = new Set<number>();

  constructor(stateDir: string, log: Logger) {
    this.#file = join(stateDir, "editor-tabs.json");
    this.#log = log;
    this.#earlier = this.#read();
  }

  earlierPorts(): Set<number> {
    return new Set(this.#earlier.map(({ port }) => port));
  }

  find(tab: string, port: number): KnownTab | undefined {
    return [...this.#own, ...this.#earlier].find((known) => known.tab === tab && known.port === port);
  }

  /** Whether a tab has come back to this port, or was opened on it, in this run. */
  isInUse(port: number): boolean {
    return this.#usedPorts.has(port);
  }

  /** A tab of an earlier run goes on in this one, under `rules` as well as its own. */
  adopt(known: KnownTab, rules: AccessRules): KnownTab {
    if (this.#own.includes(known)) return known;
    // Each restart would otherwise add one more copy of the same rules.
    const access = [...new Map([rules, ...known.access].map((layer) => [JSON.stringify(layer), layer])).values()];
    this.#earlier = this.#earlier.filter((other) => other !== known);
    return this.#keep({ ...known, access });
  }

  add(port: number, access: AccessRules[]): KnownTab {
    return this.#keep({ tab: randomSecret(), secret: randomSecret(), port, access });
  }

  forget(known: KnownTab): void {
    this.#own = this.#own.filter((other) => other !== known);
    this.#earlier = this.#earlier.filter((other) => other !== known);
    this.#save();
  }

  forgetEarlier(): void {
    this.#earlier = [];
    this.#save();
  }

  #keep(known: KnownTab): KnownTab {
    this.#own = [...this.#own, known].slice(-MOST_TABS);
    this.#usedPorts.add(known.port);
    this.#save();
    return known;
  }

  #read(): KnownTab[] {
    try {
      return z.array(knownTab).parse(JSON.parse(readFileSync(this.#file, "utf8")));
    } catch (error) {
      // The error may quote the file, which holds secrets.
      if (errorCode(error) !== "ENOENT") this.#log.warn({ file: this.#file }, "cannot read the editor's open tabs");
      return [];
    }
  }

  #save(): void {
    const tabs = [...this.#earlier, ...this.#own].slice(-MOST_TABS);
    try {
      if (tabs.length > 0) writePrivateFile(this.#file, JSON.stringify(tabs));
      else rmSync(this.#file, { force: true });
    } catch (error) {
      this.#log.warn({ err: error }, "cannot record the editor's open tabs, so they will not outlast a restart");
    }
  }
}

const MOST_PASSES = 1024;

/** Looking up a digest takes a time that reveals nothing about the token. */
const digest = (pass: string) => createHash("sha256").update(pass).digest("base64");

/** Tokens that each stand for an access policy. They are never stored, so they end with the run. */
export class TabTokens {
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
