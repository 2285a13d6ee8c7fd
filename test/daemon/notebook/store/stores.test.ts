import { randomBytes, randomUUID } from "node:crypto";
import { join } from "node:path";
import { HeadObjectCommand } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { loadSettings } from "../../../../src/common/settings/load.ts";
import { openStore, probeStore } from "../../../../src/daemon/notebook/store/open.ts";
import { tempFolder } from "../../../support/files.ts";
import { lacksSeaweed, startSeaweed } from "../../../support/seaweed.ts";

const any = { maxBytes: 1 << 30 };
const [one, two] = [Buffer.from("one"), Buffer.from("two")];

async function open(env, flags = {}) {
  const store = await openStore(loadSettings({ HOME: process.env.HOME, ...env }, flags));
  onTestFinished(() => store.close());
  return store;
}

/** `place` gives the settings of a notebook that is still empty. */
function behavesAsAStore(place) {
  test("an empty store has no objects, and passes the probe without keeping any", async () => {
    const store = await open(place());
    expect(await store.get("current", any)).toBe("absent");
    expect(await store.list("packs/increments/")).toEqual([]);
    await probeStore(store, new AbortController().signal);
    expect(await store.list("probe/")).toEqual([]);
  });

  test.each([0, 5, 3 << 20])("%i bytes come back as they were put, for another client too", async (size) => {
    const [env, bytes] = [place(), randomBytes(size)];
    await (await open(env)).put("packs/increments/1-a.pack", bytes, { "slivingdoc-kind": "increment" });
    const found = await (await open(env)).get("packs/increments/1-a.pack", { maxBytes: size });
    expect(found.bytes.equals(bytes)).toBe(true);
  });

  test("a swap holds only under its condition", async () => {
    const store = await open(place());
    const first = await store.swap("current", one, null);
    expect(await store.swap("current", two, null)).toBe("lost");
    expect(await store.get("current", any)).toEqual({ bytes: one, etag: first.etag });
    const second = await store.swap("current", two, first.etag);
    expect(await store.swap("current", one, first.etag)).toBe("lost");
    expect(await store.get("current", any)).toEqual({ bytes: two, etag: second.etag });
  });

  test("replacing an object that is gone is a lost race, and creates nothing", async () => {
    const store = await open(place());
    const { etag } = await store.swap("current", one, null);
    await store.delete(["current"]);
    expect(await store.swap("current", two, etag)).toBe("lost");
    expect(await store.get("current", { ...any, ifNoneMatch: etag })).toBe("absent");
  });

  test("a conditional read is unchanged until another client writes", async () => {
    const env = place();
    const [store, other] = [await open(env), await open(env)];
    const { etag } = await store.swap("current", one, null);
    expect(await store.get("current", { ...any, ifNoneMatch: etag })).toBe("unchanged");
    const next = await other.swap("current", two, etag);
    expect(await store.get("current", { ...any, ifNoneMatch: etag })).toEqual({ bytes: two, etag: next.etag });
  });

  test("of two clients that swap at once, one wins", async () => {
    const env = place();
    const stores = [await open(env), await open(env)];
    const { etag } = await stores[0].swap("current", one, null);
    const results = await Promise.all(stores.map((store, n) => store.swap("current", Buffer.from(`${n}`), etag)));
    expect(results.filter((result) => result === "lost")).toHaveLength(1);
    expect(String((await stores[0].get("current", any)).bytes)).toBe(results[0] === "lost" ? "1" : "0");
  });

  test("an object past the limit is refused", async () => {
    const store = await open(place());
    await store.put("packs/a", one, {});
    await expect(store.get("packs/a", { maxBytes: 2 })).rejects.toMatchObject({ code: "STORAGE_INTEGRITY" });
  });

  test("a hundred puts at once are listed under their folder alone, and can be deleted twice", async () => {
    const store = await open(place());
    const keys = Array.from({ length: 100 }, (_, n) => `packs/increments/${n}.pack`).sort();
    await Promise.all([...keys, "packs/checkpoints/1.pack"].map((key) => store.put(key, Buffer.from(key), {})));
    expect((await store.list("packs/increments/")).sort()).toEqual(keys);
    await store.delete(keys.slice(50));
    await store.delete(keys);
    expect(await store.list("packs/")).toEqual(["packs/checkpoints/1.pack"]);
  });

  test.each(["../outside", "/top", "packs//a", "packs\\a", ".lock"])("the key %s is refused", async (key) => {
    const store = await open(place());
    await expect(store.put(key, one, {})).rejects.toMatchObject({ code: "STORAGE_INTEGRITY" });
  });

  test("a cancelled swap gives the caller's reason and writes nothing", async () => {
    const [store, reason] = [await open(place()), new Error("stop")];
    await expect(store.swap("current", one, null, AbortSignal.abort(reason))).rejects.toBe(reason);
    expect(await store.get("current", any)).toBe("absent");
  });
}

describe("a folder", () => behavesAsAStore(() => ({ HIVE_NOTEBOOK_STORE: join(tempFolder(), "new", "store") })));

describe.skipIf(lacksSeaweed("the S3 half of the store suite"))("a bucket", () => {
  let seaweed;
  beforeAll(async () => {
    seaweed = await startSeaweed();
  }, 90_000);
  afterAll(() => seaweed?.stop());

  behavesAsAStore(() => seaweed.env(`team notes (é+&)/${randomUUID()}`));

  test("64 MiB go up in parts, with their metadata", { timeout: 90_000 }, async () => {
    const [store, bytes] = [await open(seaweed.env("large")), randomBytes((64 << 20) + 1)];
    await store.put("packs/a", bytes, { "slivingdoc-kind": "checkpoint" });
    const head = await seaweed.client.send(new HeadObjectCommand({ Bucket: seaweed.bucket, Key: "large/packs/a" }));
    expect(head).toMatchObject({ ETag: expect.stringMatching(/-5"$/), Metadata: { "slivingdoc-kind": "checkpoint" } });
    expect((await store.get("packs/a", any)).bytes.equals(bytes)).toBe(true);
  });

  test("an empty prefix is the top of the bucket", async () => {
    await (await open(seaweed.env("unused"), { prefix: "" })).swap("current", one, null);
    const head = await seaweed.client.send(new HeadObjectCommand({ Bucket: seaweed.bucket, Key: "current" }));
    expect(head.ContentType).toBe("application/json");
  });

  test.each([
    [{ AWS_SECRET_ACCESS_KEY: "wrong" }, /refused the AWS credentials/],
    [{ HIVE_NOTEBOOK_BUCKET: "missing" }, /bucket does not exist/],
  ])("%o is named, and never taken for an empty notebook", async (mistake, message) => {
    const store = await open({ ...seaweed.env("a"), ...mistake });
    await expect(store.get("current", any)).rejects.toThrow(message);
  });
});
