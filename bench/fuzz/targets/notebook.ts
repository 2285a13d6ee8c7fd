import { isDeepStrictEqual } from "node:util";
import {
  encodeCommit,
  encodeEntries,
  makeEntry,
  makeObject,
  parseCommit,
  parseEntries,
  pastLimit,
} from "../../../src/daemon/notebook/git/objects.ts";
import { applyDelta, readPack, writePack } from "../../../src/daemon/notebook/git/pack.ts";
import { encodeManifest, parseManifest } from "../../../src/daemon/notebook/manifest.ts";
import { type Grammar, several, shaped } from "../shapes.ts";
import { entry, packOf, refDelta, sample, sealed } from "../stored.ts";
import { hold, refusedWith, type Target, unlessRefused } from "../target.ts";

const DAMAGED = "STORAGE_INTEGRITY";
const LIMITS = { maxBytes: 16 << 20, maxObjectBytes: 1 << 20 };
const BYTES = [..."\x00\x01\x03\x04\x10\x7f\x80\x90\xb0\xf0\xff"];
const asText = (bytes: Buffer) => bytes.toString("latin1");
const asBytes = (text: string) => Buffer.from(text, "latin1");

const MANIFEST: Grammar = {
  samples: [JSON.stringify(sample()), JSON.stringify(sample(), undefined, 1)],
  pieces: [...'{}[]":,-.e019a\\ \n\0\xff', "null", '"size":9,', '"a":', '{"a":', "{},", "0,", "\\u0061"],
};

export const manifest: Target = {
  generate: (random, size) => shaped(random, MANIFEST, size),
  check(input) {
    const read = unlessRefused([DAMAGED], () => parseManifest(asBytes(input)));
    if (!read) return;
    hold(isDeepStrictEqual(read, JSON.parse(input)), "nothing is dropped from a manifest");
    hold(isDeepStrictEqual(parseManifest(encodeManifest(read)), read), "a manifest survives being written");
  },
};

const ABC = makeObject("blob", Buffer.from("abc"));
const TREE = encodeEntries([makeEntry("a.md", ABC.id, false), makeEntry("é", ABC.id, true)]);
const COMMIT = encodeCommit({ tree: ABC.id, parent: ABC.id, author: "A", time: 1, message: "m" }).body;
const GROW = [3, 4, 0x90, 3, 1, 100];
const KEEP = [3, 3, 0x90, 3];
const WHOLE = entry(3, "abc");
const ENTRIES = [WHOLE, entry(6, GROW, [WHOLE.length]), refDelta(ABC, GROW), refDelta(ABC, KEEP), entry(2, [...TREE])];
/** The input is a pack's entries, each led by this mark, from which the check makes the count and the checksum. */
const MARK = "\xee\xee";
const MARKED = ENTRIES.map((bytes) => MARK + asText(bytes));
const PACK: Grammar = { samples: [MARKED.join("")], pieces: [...MARKED, ...MARKED, ...MARKED, ...BYTES] };
const OBJECT: Grammar = { samples: [TREE, COMMIT].map(asText), pieces: [...BYTES, ..."\n <>/.", "100644 ", "40000 "] };

export const packs: Target = {
  generate: (random, size) => shaped(random, random.pick([PACK, PACK, OBJECT]), size),
  async check(input) {
    const bytes = asBytes(input);
    unlessRefused([DAMAGED], () => parseCommit(bytes));
    const listed = unlessRefused([DAMAGED], () => parseEntries(bytes, []));
    hold(!listed || encodeEntries(listed).equals(bytes), "a folder's listing survives being written");
    await readPack(sealed(bytes), LIMITS).catch(refusedWith(DAMAGED));

    const pack = packOf(input.split(MARK).slice(1).map(asBytes));
    const objects = await readPack(pack, LIMITS).catch(refusedWith(DAMAGED));
    if (!objects) return;
    hold(objects.length === pack.readUInt32BE(8), "each entry gives one object");
    const again = await readPack(await writePack(objects), LIMITS);
    const distinct = new Map(objects.map((object) => [object.id, object]));
    hold(isDeepStrictEqual(again, [...distinct.values()]), "objects survive being packed");
  },
};

/** Larger than the 64 KiB that one byte of a delta can copy. It has no zero, which memory left unfilled would show. */
const BASE = Buffer.from(several(0x10010, (at) => 1 + (at % 100)));
const BASE_SIZE = "\x90\x80\x04";
const DELTA: Grammar = {
  samples: ["\x04\x90\x03\x01d", "\x80\x80\x04\x80", "\x82\x80\x04\x81\x10\x91\x05\x02", "\xff\xff\xff\xff\x7f\x80"],
  pieces: [...BYTES, "\x01d", "\x90\x01"],
};

export const deltas: Target = {
  generate: (random, size) => shaped(random, DELTA, size),
  check(input) {
    let admitted = -1;
    const admit = (size: number) => {
      if (size > LIMITS.maxBytes) throw pastLimit("a larger pack", "HIVE_MAX_NOTEBOOK_BYTES");
      admitted = size;
    };
    const result = unlessRefused([DAMAGED], () => applyDelta(BASE, asBytes(BASE_SIZE + input), admit));
    if (!result) return;
    hold(result.length === admitted, "a delta gives the size that was admitted");
    const known = new Set([...BASE.subarray(0, 100), ...asBytes(input)]);
    hold(
      result.every((byte) => known.has(byte)),
      "every byte comes from the base or the delta",
    );
  },
};
