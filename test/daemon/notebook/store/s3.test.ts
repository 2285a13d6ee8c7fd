import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadSettings } from "../../../../src/common/settings/load.ts";
import { probeStore } from "../../../../src/daemon/notebook/store/open.ts";
import { S3Store } from "../../../../src/daemon/notebook/store/s3.ts";
import { tempFolder } from "../../../support/files.ts";
import { freePort } from "../../../support/ports.ts";
import { s3Environment } from "../../../support/seaweed.ts";

const any = { maxBytes: 1000 };
const bytes = Buffer.from("text");

const reply =
  (body, headers = {}) =>
  (response) =>
    response.writeHead(200, headers).end(body);
const fail = (status, code) => (response) =>
  response.writeHead(status).end(`<Error><Code>${code}</Code><Message>private/current test-key</Message></Error>`);
const listing = (keys, more = "") =>
  reply(
    `<ListBucketResult><Name>notes</Name>${keys.map((key) => `<Contents><Key>${key}</Key></Contents>`).join("")}${more}</ListBucketResult>`,
  );

function storeAt(port, { env = {}, stallMs = undefined } = {}) {
  const variables = { HOME: process.env.HOME, ...s3Environment(`http://127.0.0.1:${port}`, "private"), ...env };
  const store = new S3Store(loadSettings(variables), stallMs);
  onTestFinished(() => store.close());
  return store;
}

/** A store whose server gives these answers in turn, and then repeats the last. */
async function scripted(answers, options = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    request.resume().on("end", () => answers[Math.min(requests.push(request), answers.length) - 1](response, request));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { store: storeAt(server.address().port, options), requests };
}

function setEnvironment(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

test.each([
  [412, "PreconditionFailed"],
  [409, "ConditionalRequestConflict"],
  [404, "NoSuchKey"],
])("%i %s is a lost race", async (status, code) => {
  const { store, requests } = await scripted([fail(status, code)]);
  expect(await store.swap("current", bytes, '"a"')).toBe("lost");
  expect(requests).toMatchObject([{ method: "PUT", headers: { "if-match": '"a"' } }]);
  expect(requests[0].url).toMatch(/^\/notes\/private\/current/);
});

test.each([
  ["a 500", fail(500, "InternalError"), false, /HTTP 500/],
  ["a 503", fail(503, "SlowDown"), false, /SlowDown/],
  ["a dropped connection", (response) => response.destroy(), false, /broke off/],
  ["no ETag", reply(""), false, /no ETag/],
  ["a 403", fail(403, "AccessDenied"), true, /lack s3:PutObject/],
  ["a 501", fail(501, "NotImplemented"), true, /^INCOMPATIBLE_STORE/],
  ["a missing bucket", fail(404, "NoSuchBucket"), true, /does not exist/],
  ["another region", fail(301, "PermanentRedirect"), true, /HIVE_NOTEBOOK_REGION/],
  ["an expired key", fail(400, "ExpiredToken"), true, /Renew/],
])("a swap that meets %s is sent once, and says whether it may have landed", async (_, answer, certain, message) => {
  const { store, requests } = await scripted([answer]);
  const error = await store.swap("current", bytes, null).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "STORAGE_FAILURE", certain, message: expect.stringMatching(message) });
  expect(error.message).not.toMatch(/private|test-key/);
  expect(requests).toHaveLength(1);
});

test("a store that is down has certainly written nothing", async () => {
  const swap = storeAt(await freePort()).swap("current", bytes, null);
  await expect(swap).rejects.toMatchObject({ certain: true, message: expect.stringContaining("ECONNREFUSED") });
});

test("a pack is sent again after a passing failure", async () => {
  const { store, requests } = await scripted([fail(503, "SlowDown"), (response) => response.destroy(), reply("")]);
  await store.put("packs/a", bytes, { "slivingdoc-size": "4" });
  expect(requests.map(({ headers }) => headers["x-amz-meta-slivingdoc-size"])).toEqual(["4", "4", "4"]);
});

test("a 403 on a read names the right that is missing", async () => {
  const denied = fail(403, "AccessDenied");
  const read = async (list) => (await scripted([denied, list])).store.get("current", any);
  await expect(read(denied)).rejects.toThrow(/lack s3:ListBucket/);
  await expect(read(listing(["private/current"]))).rejects.toThrow(/lack s3:GetObject\./);
  expect(await read(listing([]))).toBe("absent");
  await expect(read(reply("<html><body>Sign in</body></html>"))).rejects.toThrow(/lack s3:GetObject\./);
  await expect((await scripted([denied])).store.delete(["packs/a"])).rejects.toThrow(/lack s3:DeleteObject/);
});

test("a 404 that is not from S3 is no empty notebook", async () => {
  const { store } = await scripted([(response) => response.writeHead(404).end("Not here")]);
  await expect(store.get("current", any)).rejects.toThrow(/HTTP 404.*Check the endpoint/);
});

test("a weak ETag is sent back in its strong form", async () => {
  const { store, requests } = await scripted([reply("text", { etag: 'W/"a"' })]);
  const { etag } = await store.get("current", any);
  expect(await store.get("current", { ...any, ifNoneMatch: etag })).toBe("unchanged");
  await store.swap("current", bytes, etag);
  expect(requests[2].headers["if-match"]).toBe('"a"');
});

test("a stall before or within the answer ends the request", async () => {
  const half = (response) => response.writeHead(200, { "content-length": 9 }).write("half");
  const { store } = await scripted([() => {}, half], { stallMs: 100 });
  const stalled = { certain: false, message: expect.stringContaining("stopped answering") };
  await expect(store.swap("current", bytes, null)).rejects.toMatchObject(stalled);
  await expect(store.get("current", any)).rejects.toMatchObject(stalled);
});

test("a cut-off body is a failure, and an endless one is refused", async () => {
  const cut = (response) => response.writeHead(200, { "content-length": 9 }).write("half", () => response.destroy());
  const { store } = await scripted([cut, (response) => response.write("x".repeat(2000))]);
  await expect(store.get("current", any)).rejects.toMatchObject({ code: "STORAGE_FAILURE" });
  await expect(store.get("current", any)).rejects.toMatchObject({ code: "STORAGE_INTEGRITY" });
});

test("a listing is followed to its last page", async () => {
  const more = "<IsTruncated>true</IsTruncated><NextContinuationToken>a+b=</NextContinuationToken>";
  const { store, requests } = await scripted([listing(["private/packs/1"], more), listing(["private/packs/2"])]);
  expect(await store.list("packs/")).toEqual(["packs/1", "packs/2"]);
  expect(requests[1].url).toContain("continuation-token=a%2Bb%3D");
});

test.each(["fails", "is cancelled"])("an upload in parts that %s is aborted", async (how) => {
  const cancel = new AbortController();
  const part = how === "fails" ? fail(400, "InvalidArgument") : () => cancel.abort();
  const { store, requests } = await scripted([
    reply("<InitiateMultipartUploadResult><UploadId>u1</UploadId></InitiateMultipartUploadResult>"),
    (response, { method }) => (method === "DELETE" ? response.writeHead(204).end() : part(response)),
  ]);
  await expect(store.put("packs/a", Buffer.alloc(64 << 20), {}, cancel.signal)).rejects.toThrow(/HTTP 400|aborted/);
  await expect.poll(() => requests.find(({ method }) => method === "DELETE")?.url).toContain("uploadId=u1");
});

test("a profile in the credentials file signs reads and swaps", async () => {
  const folder = tempFolder({ keys: "[team]\naws_access_key_id=from-file\naws_secret_access_key=secret\n" });
  setEnvironment({ AWS_PROFILE: "team", AWS_SHARED_CREDENTIALS_FILE: `${folder}/keys` });
  const { store, requests } = await scripted([reply("", { etag: '"a"' })], { env: { AWS_PROFILE: "team" } });
  await store.swap("current", bytes, null);
  await store.get("current", any);
  for (const { headers } of requests) expect(headers.authorization).toContain("Credential=from-file/");
});

test.each([
  [{}, "eu-north-1"],
  [{ HIVE_NOTEBOOK_REGION: "ap-south-1" }, "ap-south-1"],
])("the profile gives the region, unless a setting does: %o", async (env, region) => {
  const folder = tempFolder({
    keys: "[team]\naws_access_key_id=from-file\naws_secret_access_key=secret\n",
    config: "[profile team]\nregion=eu-north-1\n",
  });
  setEnvironment({
    AWS_PROFILE: "team",
    AWS_SHARED_CREDENTIALS_FILE: `${folder}/keys`,
    AWS_CONFIG_FILE: `${folder}/config`,
    AWS_EC2_METADATA_DISABLED: "true",
  });
  const { store, requests } = await scripted([reply("", { etag: '"a"' })], { env: { AWS_PROFILE: "team", ...env } });
  await store.swap("current", bytes, null);
  expect(requests[0].headers.authorization).toContain(`/${region}/s3/`);
});

test.each([
  [429, "TooManyRequests"],
  [400, "RequestTimeout"],
])("a swap that is put off with %i %s is sent again under the same condition", async (status, code) => {
  const { store, requests } = await scripted([fail(status, code), reply("", { etag: '"b"' })]);
  expect(await store.swap("current", bytes, '"a"')).toEqual({ etag: '"b"' });
  expect(requests.map(({ headers }) => headers["if-match"])).toEqual(['"a"', '"a"']);
});

test("with no credentials, the error says where to put them", async () => {
  setEnvironment({ AWS_EC2_METADATA_DISABLED: "true" });
  const { store, requests } = await scripted([reply("")], { env: { AWS_ACCESS_KEY_ID: "" } });
  await expect(store.get("current", any)).rejects.toThrow(/No usable AWS credentials.*hive\.env/);
  expect(requests).toEqual([]);
});

const written = (etag) => reply("", { etag });
const lost = fail(412, "PreconditionFailed");
const first = reply("first", { etag: '"1"' });

test.each([
  ["ignores If-None-Match", [written('"1"')]],
  ["does not return what was written", [written('"1"'), lost, reply("other", { etag: '"1"' })]],
  ["gives no ETag", [written('"1"'), lost, reply("first")]],
  ["ignores If-Match", [written('"1"'), lost, first, written('"2"')]],
  ["applies a write that it refused", [written('"1"'), lost, first, lost, reply("second", { etag: '"2"' })]],
  ["refuses its own ETag", [written('"1"'), lost, first, lost, first, lost]],
  ["returns old bytes", [written('"1"'), lost, first, lost, first, written('"2"'), first]],
  ["keeps the ETag", [written('"1"'), lost, first, lost, first, written('"1"'), reply("second", { etag: '"1"' })]],
])("the probe refuses a store that %s, and cleans up", async (deviation, answers) => {
  const { store, requests } = await scripted(answers);
  const probe = probeStore(store, new AbortController().signal);
  await expect(probe).rejects.toThrow(new RegExp(`^INCOMPATIBLE_STORE: the store ${deviation}`));
  expect(requests.at(-1).method).toBe("DELETE");
});
