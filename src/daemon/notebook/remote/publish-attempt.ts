/** The commits of one attempt, each on top of the one before, and the manifest that would publish them all. */
import { v7 as uuid } from "uuid";
import { encodeCommit, type GitObject, type ObjectId } from "../git/objects.ts";
import type { Tree } from "../git/tree.ts";
import { lastPosition, type Manifest, type Pack, packKey } from "../manifest.ts";
import type { State } from "./loader.ts";
import type { Upload } from "./packs.ts";
import type { RemoteParts } from "./parts.ts";
import { validate } from "./validate-tree.ts";
import { required } from "./walk-commits.ts";

export interface PlannedCommit extends Upload {
  /** The commit and its new trees. Its blobs are stored already. */
  made: GitObject[];
  contents: ObjectId[];
}

function extended(
  manifest: Manifest | undefined,
  head: ObjectId,
  digest: { sha256: string; size: number },
): [Manifest, Pack] {
  const publication = uuid();
  if (!manifest) {
    const id = uuid();
    const checkpoint = { id, publication, throughGeneration: 1, head, key: packKey("checkpoint", 1, id), ...digest };
    return [{ version: 1, generation: 1, head, checkpoint, increments: [], retained: [] }, checkpoint];
  }
  const generation = lastPosition(manifest) + 1;
  const key = packKey("increment", generation, publication);
  const increment = { generation, publication, parent: manifest.head, head, key, ...digest };
  return [
    { ...manifest, generation: manifest.generation + 1, head, increments: [...manifest.increments, increment] },
    increment,
  ];
}

export class PublishAttempt {
  readonly commits: PlannedCommit[] = [];
  /** The state once all commits so far are published, but for its ETag. */
  tip: State;

  constructor(
    private readonly parts: RemoteParts,
    readonly from: State,
  ) {
    this.tip = from;
  }

  get bytes(): number {
    return this.commits.reduce((sum, { pack }) => sum + pack.size, 0);
  }

  /** Gives the publication id. When it throws, the attempt is unchanged. */
  async add(tree: Tree, about: { author: string; message: string; time: number }): Promise<string> {
    const { objects, packs } = this.parts;
    const parent = this.tip;
    const validated = await validate(this.parts, parent, tree, "INVALID_REQUEST");
    const commit = encodeCommit({ tree: tree.id, parent: parent.commit, ...about });
    // Only what the parent's own tree holds is left out: a checkpoint may drop anything older.
    const made = [commit, ...tree.treeObjects(parent.tree)];
    const blobs = new Set(parent.tree.diff(tree).flatMap(({ after }) => after ?? []));
    function* packed() {
      yield* made;
      for (const id of blobs) yield required(objects, id, "blob");
    }
    const { bytes, ...digest } = await packs.build(packed());
    const [manifest, pack] = extended(parent.manifest, commit.id, digest);
    this.commits.push({ pack, bytes, made, contents: [...made.map(({ id }) => id), ...blobs] });
    this.tip = { ...validated, commit: commit.id, generation: manifest.generation, manifest, etag: null };
    return pack.publication;
  }

  /** Stores what the commits made, so that this machine never downloads its own packs, and notes them as sent. */
  async keep(swap: string): Promise<void> {
    const { db, publicationLog, objects, packs } = this.parts;
    await objects.addMany(this.commits.flatMap(({ made }) => made));
    db.transaction(() => {
      for (const { pack, contents } of this.commits) packs.note(pack, contents);
      publicationLog.expect(
        swap,
        this.commits.map(({ pack }) => pack),
      );
    });
  }
}
