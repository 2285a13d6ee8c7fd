/** What this machine has seen of the store, and what became of the publications that it sent. */
import { DAY_MS } from "../../../common/time.ts";
import type { StateDatabase } from "../../storage/state-database.ts";
import { StoreWentBack } from "../failure.ts";
import type { ObjectId } from "../git/objects.ts";
import type { Manifest } from "../manifest.ts";
import { allPacks, generationsOf, lastPosition, type Pack, positionOf } from "../manifest.ts";

const KEPT_MS = 30 * DAY_MS;

export type Fate = "landed" | "absent" | "unknown";

interface Seen {
  generation: number;
  position: number;
  head: ObjectId;
}

interface Sent {
  id: string;
  swap: string;
  position: number;
  fate: Fate | null;
}

/** Refuses a manifest that does not descend from what was seen before it was read. */
export function requireDescent(manifest: Manifest | undefined, seen: Seen | undefined): void {
  if (!seen) return;
  const generation = manifest?.generation ?? 0;
  const there = allPacks(manifest).find((pack) => positionOf(pack) === seen.position);
  if (generation < seen.generation || lastPosition(manifest) < seen.position || (there && there.head !== seen.head)) {
    throw new StoreWentBack(generation, seen.generation);
  }
}

export class PublicationLog {
  constructor(private readonly db: StateDatabase) {}

  seen(): Seen | undefined {
    return this.db.get("SELECT generation, position, head FROM seen");
  }

  /** Lets the next manifest be accepted whatever its history. */
  forgetSeen(): void {
    this.db.transaction(() => {
      this.db.run("INSERT OR IGNORE INTO forgotten SELECT head FROM seen");
      this.db.run("DELETE FROM seen");
      // A publication that landed in the forgotten history may be missing from the new one.
      this.db.run("DELETE FROM publications");
    });
  }

  hasForgotten(): boolean {
    return this.db.get("SELECT 1 FROM forgotten") !== undefined;
  }

  /** Notes an accepted manifest, and settles the publications whose place it shows. */
  see(manifest: Manifest): void {
    this.db.transaction(() => {
      for (const [head, generation] of generationsOf(manifest, this.seen()?.position ?? 0)) {
        this.db.run("INSERT OR IGNORE INTO generations VALUES (?, ?)", head, generation);
      }
      this.db.run(
        "INSERT OR REPLACE INTO seen VALUES (1, ?, ?, ?)",
        manifest.generation,
        lastPosition(manifest),
        manifest.head,
      );
      const packs = new Map(allPacks(manifest).map((pack) => [positionOf(pack), pack.publication]));
      for (const sent of this.db.all<Sent>("SELECT * FROM publications INDEXED BY unsettled WHERE fate IS NULL")) {
        const there = packs.get(sent.position);
        if (there !== undefined) this.settle(sent.swap, there === sent.id ? "landed" : "absent");
      }
    });
  }

  generationOf(commit: ObjectId): number | undefined {
    return this.db.get<{ generation: number }>("SELECT generation FROM generations WHERE head = ?", commit)?.generation;
  }

  /** Notes publications that go out in one swap, and so share one fate. */
  expect(swap: string, packs: readonly Pack[]): void {
    this.db.transaction(() => {
      for (const pack of packs) {
        this.db.run(
          "INSERT INTO publications VALUES (?, ?, ?, NULL, ?)",
          pack.publication,
          swap,
          positionOf(pack),
          Date.now(),
        );
      }
    });
  }

  settle(swap: string, fate: Fate): void {
    this.db.run("UPDATE publications INDEXED BY unsettled SET fate = ? WHERE swap = ? AND fate IS NULL", fate, swap);
  }

  /** As of the newest manifest seen. */
  fate(publication: string, manifest: Manifest | undefined): Fate {
    const packs = allPacks(manifest);
    if (packs.some((pack) => pack.publication === publication)) return "landed";
    const sent = this.db.get<Sent>("SELECT * FROM publications WHERE id = ?", publication);
    if (sent) return sent.fate ?? (sent.position > lastPosition(manifest) ? "absent" : "unknown");
    const wholeHistory = new Set(packs.map(positionOf)).size === lastPosition(manifest);
    return wholeHistory ? "absent" : "unknown";
  }

  forgetOld(): void {
    this.db.run("DELETE FROM publications WHERE time < ?", Date.now() - KEPT_MS);
  }
}
