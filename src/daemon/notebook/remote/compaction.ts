/** Folds the tail into a checkpoint, then deletes the packs that no chain needs. */
import { v7 as uuid } from "uuid";
import { backOff } from "../../async/abort.ts";
import type { Queue } from "../../async/queue.ts";
import { inSlices } from "../../async/slices.ts";
import type { GitObject, ObjectId } from "../git/objects.ts";
import { Tree } from "../git/tree.ts";
import {
  allPacks,
  type Checkpoint,
  encodeManifest,
  type Increment,
  type Manifest,
  packKey,
  parsePackKey,
} from "../manifest.ts";
import { recordAncestry } from "./ancestry.ts";
import type { Loader, State } from "./loader.ts";
import type { RemoteParts } from "./parts.ts";
import { swapManifest } from "./swap.ts";
import { commitAt, newObjects, required } from "./walk-commits.ts";

const DELETE_BATCH = 1000;

interface Plan {
  checkpoint: Checkpoint;
  folded: readonly Increment[];
  /** The trees and blobs in the checkpoint's pack. */
  holds: ReadonlySet<ObjectId>;
}

export class Compaction {
  constructor(
    private readonly parts: RemoteParts,
    private readonly loader: Loader,
    private readonly swaps: Queue,
  ) {}

  due(): boolean {
    const tail = this.loader.state.manifest?.increments.length ?? 0;
    return tail >= (this.loader.borrowed ? 1 : this.parts.settings.checkpointPacks);
  }

  /** One try, at the whole tail. False if another writer was first. */
  async run(signal: AbortSignal): Promise<boolean> {
    const plan = await this.upload(this.loader.state.manifest?.increments ?? [], signal);
    if (!plan) return false;
    for (let losses = 1; ; losses++) {
      // Shares the publisher's queue, so that a machine never races itself.
      const outcome = await this.swaps.run(() => this.install(plan, signal));
      if (outcome === "installed") break;
      if (outcome === "obsolete" || losses > this.parts.settings.commitRetries) return false;
      await backOff(losses, signal);
    }
    this.loader.borrowed = false;
    await this.cleanUp(plan.checkpoint.throughGeneration, signal);
    return true;
  }

  private async upload(folded: readonly Increment[], signal: AbortSignal): Promise<Plan | undefined> {
    const { objects, packs } = this.parts;
    const last = folded.at(-1);
    if (!last) return undefined;
    const { head, publication, generation: throughGeneration } = last;
    const holds = new Set<ObjectId>();
    function* everything(): Iterable<GitObject> {
      yield required(objects, head, "commit");
      for (const { id, type } of newObjects(objects, undefined, commitAt(objects, head).tree, holds)) {
        signal.throwIfAborted();
        yield required(objects, id, type);
      }
    }
    const { bytes, ...digest } = await packs.build(everything());
    const id = uuid();
    const checkpoint = {
      id,
      publication,
      throughGeneration,
      head,
      key: packKey("checkpoint", throughGeneration, id),
      ...digest,
    };
    await packs.upload([{ pack: checkpoint, bytes }], signal);
    await recordAncestry(this.parts, head, folded, signal);
    packs.note(checkpoint, []);
    return { checkpoint, folded, holds };
  }

  private async install(plan: Plan, signal: AbortSignal): Promise<"installed" | "obsolete" | "lost"> {
    const { checkpoint, folded } = plan;
    const from = await this.loader.load(signal);
    const old = from.manifest;
    if (!old || folded.some(({ key }, index) => old.increments[index]?.key !== key)) return "obsolete";
    const increments = old.increments.slice(folded.length);
    if (!(await this.resolves(plan, increments))) return "obsolete";

    const generation = old.generation + 1;
    const retired = {
      retiredAtGeneration: generation,
      head: checkpoint.head,
      checkpoint: old.checkpoint,
      increments: [...folded],
    };
    const retained = [retired, ...old.retained].slice(0, this.parts.settings.retainedCheckpoints);
    const manifest: Manifest = { ...old, generation, checkpoint, increments, retained };
    const fateIn = (state: State) =>
      allPacks(state.manifest).some(({ key }) => key === checkpoint.key) ? "landed" : "absent";
    const answer = await swapManifest(
      this.parts,
      this.loader,
      { from, bytes: encodeManifest(manifest), fateIn },
      signal,
    );
    if (answer === "lost") return answer;
    if (answer !== "landed") this.loader.accept({ ...from, generation, manifest, etag: answer.etag });
    return "installed";
  }

  /** Another writer's increment may lean on an object that only the folded packs hold. */
  private async resolves({ checkpoint, holds }: Plan, increments: readonly Increment[]): Promise<boolean> {
    const { objects, packs } = this.parts;
    const brought = new Set([Tree.EMPTY.id]);
    let previous = commitAt(objects, checkpoint.head).tree;
    let whole = true;
    for (const increment of increments) {
      for (const id of packs.contents(increment)) brought.add(id);
      const { tree } = commitAt(objects, increment.head);
      await inSlices(newObjects(objects, previous, tree, new Set()), ({ id }) => {
        whole &&= holds.has(id) || brought.has(id);
      });
      previous = tree;
    }
    return whole;
  }

  /** Packs numbered above the cutoff may be proposals in flight, and are never touched. */
  private async cleanUp(cutoff: number, signal: AbortSignal): Promise<void> {
    const { connection } = this.parts;
    const listed: string[][] = [];
    for (const folder of ["packs/checkpoints/", "packs/increments/"]) {
      listed.push(await (await connection.store("list")).list(folder, signal));
    }
    const candidates = listed.flat().filter((key) => (parsePackKey(key)?.number ?? Infinity) <= cutoff);
    for (let start = 0; start < candidates.length; start += DELETE_BATCH) {
      const needed = new Set(allPacks((await this.loader.load(signal)).manifest).map(({ key }) => key));
      const batch = candidates.slice(start, start + DELETE_BATCH).filter((key) => !needed.has(key));
      if (batch.length > 0) await (await connection.store("delete")).delete(batch, signal);
    }
  }
}
