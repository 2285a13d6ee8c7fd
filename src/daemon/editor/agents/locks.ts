/** The sections that agents hold. A lock is recorded, so that it lasts its time through a restart. */
import type { Agent, Agents } from "./agents.ts";
import type { AgentDatabase } from "./database.ts";

interface Lock {
  document: string;
  section: string;
  /** The holder's key. */
  agent: string;
  /** In milliseconds since the epoch. */
  expires: number;
}

export class Locks {
  private loaded: Map<Lock, NodeJS.Timeout> | undefined;

  constructor(
    private readonly parts: { database: AgentDatabase; agents: Agents },
    private readonly changed: (document: string) => void,
  ) {}

  /** Who holds which section of a document. */
  holders(document: string): Map<string, Agent> {
    const holders = new Map<string, Agent>();
    for (const lock of this.held.keys()) {
      const agent = lock.document === document && this.parts.agents.get(lock.agent);
      if (agent) holders.set(lock.section, agent);
    }
    return holders;
  }

  take(document: string, section: string, { key }: Agent, seconds: number): void {
    const lock = { document, section, agent: key, expires: Date.now() + seconds * 1000 };
    this.parts.database.run("REPLACE INTO locks VALUES (@document, @section, @agent, @expires)", lock);
    for (const other of this.held.keys())
      if (other.document === document && other.section === section) this.drop(other);
    this.held.set(lock, this.expiry(lock));
    this.changed(document);
  }

  /** Frees the agent's locks: all, those in a document, or one. Returns their sections. */
  release({ key }: Agent, document?: string, section?: string): string[] {
    const freed = [...this.held.keys()].filter(
      (lock) =>
        lock.agent === key &&
        (document ?? lock.document) === lock.document &&
        (section ?? lock.section) === lock.section,
    );
    for (const lock of freed) {
      this.parts.database.run("DELETE FROM locks WHERE document = ? AND section = ?", lock.document, lock.section);
      this.drop(lock);
    }
    for (const id of new Set(freed.map((lock) => lock.document))) this.changed(id);
    return freed.map((lock) => lock.section);
  }

  close(): void {
    for (const timer of this.loaded?.values() ?? []) clearTimeout(timer);
  }

  private get held(): Map<Lock, NodeJS.Timeout> {
    this.loaded ??= new Map(
      this.parts.database
        .all<Lock>("SELECT * FROM locks WHERE expires > ?", Date.now())
        .map((lock) => [lock, this.expiry(lock)]),
    );
    return this.loaded;
  }

  /** The record of a lock that has lapsed counts for nothing, and goes at the next start. */
  private expiry(lock: Lock): NodeJS.Timeout {
    return setTimeout(() => {
      this.drop(lock);
      this.changed(lock.document);
    }, lock.expires - Date.now());
  }

  private drop(lock: Lock): void {
    clearTimeout(this.held.get(lock));
    this.held.delete(lock);
  }
}
