/** `current`, the one object that defines a notebook's state. Other readers refuse any field that is not listed here. */
import * as z from "zod";
import { NotebookError } from "./failure.ts";
import { damaged, type ObjectId } from "./git/objects.ts";

const UUID_V7 = "[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}";
const PACK_KEY = new RegExp(`^packs/(checkpoint|increment)s/(0|[1-9]\\d*)-(${UUID_V7})\\.pack$`);

const uuid = z.string().regex(new RegExp(`^${UUID_V7}$`));
const commitId = z.string().regex(/^[0-9a-f]{40}$/);
const counter = z.int().min(0);
const pack = { key: z.string(), sha256: z.string().regex(/^[0-9a-f]{64}$/), size: z.int().min(1) };

/** Stops at the first bad item. `z.array` lists every fault, and overflows the stack on very many. */
function listOf<Item>(item: z.ZodType<Item>) {
  return z.array(z.unknown()).transform((values, context) => {
    const items: Item[] = [];
    for (const [at, value] of values.entries()) {
      const parsed = item.safeParse(value);
      if (!parsed.success) {
        context.addIssue({ code: "custom", path: [at, ...(parsed.error.issues[0]?.path ?? [])] });
        break;
      }
      items.push(parsed.data);
    }
    return items;
  });
}

// Fields are written in the order in which they stand here.
const checkpoint = z.strictObject({ id: uuid, publication: uuid, throughGeneration: counter, head: commitId, ...pack });
const increment = z.strictObject({ generation: counter, publication: uuid, parent: commitId, head: commitId, ...pack });
const chain = { head: commitId, checkpoint, increments: listOf(increment) };
const retained = z.strictObject({ retiredAtGeneration: counter, ...chain });
const root = z.strictObject({
  version: z.literal(1),
  generation: z.int().min(1),
  ...chain,
  retained: listOf(retained),
});

export type Checkpoint = z.infer<typeof checkpoint>;
export type Increment = z.infer<typeof increment>;
export type Manifest = z.infer<typeof root>;
export type PackKind = "checkpoint" | "increment";

export function packKey(kind: PackKind, number: number, id: string): string {
  return `packs/${kind}s/${number}-${id}.pack`;
}

export function parsePackKey(key: string): { kind: PackKind; number: number; id: string } | undefined {
  const [, kind, digits, id] = PACK_KEY.exec(key) ?? [];
  const number = Number(digits);
  if (id === undefined || !Number.isSafeInteger(number)) return undefined;
  return { kind: kind === "checkpoint" ? kind : "increment", number, id };
}

export function parseManifest(bytes: Buffer): Manifest {
  let text: string;
  let value: unknown;
  try {
    text = bytes.toString();
    value = JSON.parse(text);
  } catch (error) {
    throw damaged("its manifest is not JSON", error);
  }
  const manifest = validate(value);
  // JSON.parse hides repeated names and the form of numbers. No valid name or value holds a colon,
  // so the text has one colon for each field unless a name repeats, and every number follows one.
  if (countColons(text) !== countFields(manifest)) throw damaged("its manifest repeats a field");
  if (/:\s*(?:-|\d+[.eE])/.test(text)) throw damaged("its manifest has a number with a sign, fraction or exponent");
  return manifest;
}

/** Refuses a manifest that a reader would refuse. */
export function encodeManifest(manifest: Manifest): Buffer {
  return Buffer.from(JSON.stringify(validate(manifest)));
}

function validate(value: unknown): Manifest {
  const version = typeof value === "object" && value !== null && "version" in value ? value.version : undefined;
  if (typeof version === "number" && version > 1) {
    throw new NotebookError(
      "STORAGE_INTEGRITY",
      `The stored notebook has manifest version ${version}, so it is encrypted or in a newer format, and Hive reads only version 1. Open it with the program that wrote it, or choose another store.`,
    );
  }
  const parsed = root.safeParse(value);
  if (!parsed.success) {
    const place = parsed.error.issues[0]?.path.join(".") || "the top level";
    throw damaged(`its manifest has a missing, unknown or invalid field at ${place}`);
  }
  const problem = historyProblem(parsed.data) ?? identityProblem(parsed.data);
  if (problem) throw damaged(`in its manifest, ${problem}`);
  return parsed.data;
}

function historyProblem(manifest: Manifest): string | undefined {
  for (const { checkpoint, increments, head } of [manifest, ...manifest.retained]) {
    let last = checkpoint.head;
    for (const [index, increment] of increments.entries()) {
      if (increment.generation - checkpoint.throughGeneration !== index + 1) return "increments are not consecutive";
      if (increment.parent !== last) return "an increment does not follow the commit before it";
      last = increment.head;
    }
    if (head !== last) return "a head is not the last commit of its chain";
  }
  if (manifest.checkpoint.throughGeneration > manifest.generation) return "the checkpoint is ahead of the generation";
  let latest = manifest.generation;
  for (const { retiredAtGeneration, checkpoint, increments } of manifest.retained) {
    if (retiredAtGeneration > latest) return "retained chains are out of order";
    if (retiredAtGeneration <= checkpoint.throughGeneration + increments.length)
      return "a chain retires before it ends";
    latest = retiredAtGeneration - 1;
  }
  return undefined;
}

function identityProblem(manifest: Manifest): string | undefined {
  const keys = new Set<string>();
  const checkpointIds = new Set<string>();
  const heads = new Map<string, string>();
  for (const { checkpoint, increments } of [manifest, ...manifest.retained]) {
    if (checkpointIds.has(checkpoint.id)) return "a checkpoint is listed twice";
    checkpointIds.add(checkpoint.id);
    for (const pack of [checkpoint, ...increments]) {
      const expected =
        "id" in pack
          ? packKey("checkpoint", pack.throughGeneration, pack.id)
          : packKey("increment", pack.generation, pack.publication);
      if (pack.key !== expected) return "a pack's key does not match its description";
      if (keys.has(pack.key)) return "a pack is listed twice";
      if ((heads.get(pack.publication) ?? pack.head) !== pack.head) return "one publication names two commits";
      keys.add(pack.key);
      heads.set(pack.publication, pack.head);
    }
  }
  return undefined;
}

function countColons(text: string): number {
  let count = 0;
  for (let at = text.indexOf(":"); at >= 0; at = text.indexOf(":", at + 1)) count++;
  return count;
}

function countFields(manifest: Manifest): number {
  const fields = (object: object) => Object.keys(object).length;
  return [manifest, ...manifest.retained].reduce(
    (sum, chain) => sum + fields(chain) + fields(chain.checkpoint) + chain.increments.length * fields(increment.shape),
    0,
  );
}

export type Pack = Checkpoint | Increment;
type Chain = Pick<Manifest, "checkpoint" | "increments">;

export const positionOf = (pack: Pack): number => ("parent" in pack ? pack.generation : pack.throughGeneration);

export const packsOf = (chain: Chain): Pack[] => [chain.checkpoint, ...chain.increments];

export const lastPosition = (manifest: Manifest | undefined): number =>
  manifest ? manifest.checkpoint.throughGeneration + manifest.increments.length : 0;

/** Active ones first, then retained ones from the newest chain to the oldest. */
export const allPacks = (manifest: Manifest | undefined): Pack[] =>
  manifest ? [manifest, ...manifest.retained].flatMap(packsOf) : [];

/** The increments that lead from a commit to the head, through retained chains if need be. */
export function incrementsSince(manifest: Manifest, commit: ObjectId): Increment[] | undefined {
  const path: Increment[] = [];
  let at = manifest.head;
  for (const chain of [manifest, ...manifest.retained]) {
    for (const increment of chain.increments.toReversed()) {
      if (at === commit || increment.head !== at) break;
      path.push(increment);
      at = increment.parent;
    }
  }
  return at === commit ? path.reverse() : undefined;
}

/** The root generation at which each commit after position `after` was published, as far back as that can be told. */
export function* generationsOf(manifest: Manifest, after: number): Iterable<[ObjectId, number]> {
  const heads = new Map(allPacks(manifest).map((pack) => [positionOf(pack), pack.head]));
  const compactions = manifest.retained.map((chain) => chain.retiredAtGeneration);
  let { generation } = manifest;
  for (let position = lastPosition(manifest); position > after; position--, generation--) {
    while (compactions.includes(generation)) generation--;
    const head = heads.get(position);
    // Behind the oldest retained chain, any generation may have been a compaction's.
    const certain = generation === position || compactions.some((compaction) => compaction < generation);
    if (head === undefined || !certain) return;
    yield [head, generation];
  }
}
