import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder, writeFiles } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";
import { lacksSeaweed, startSeaweed } from "../support/seaweed.ts";

/** One machine is a person at the command line, and the other an assistant. */
async function exchange(env) {
  const [daemonEditor, laptop] = [await sandbox({ env }), await sandbox({ env })];
  const notes = (...args) => daemonEditor.run(["notes", ...args]);
  const folder = join(daemonEditor.home, "my notes");
  expect(await notes("pull", "my notes")).toEqual({
    code: 0,
    stdout: `OK  generation 0  ${folder}\n0 files changed, 0 insertions(+), 0 deletions(-)\n`,
    stderr: "",
  });
  writeFiles(folder, { "plan.md": "one\n" });
  expect((await notes("c", "-m", "-Very first", "my notes")).stdout).toContain("\n  plan.md  +1\n");

  const { call } = await laptop.relay({ args: [] });
  const { text: workspace } = await call("notes_pull");
  expect(readFileSync(join(workspace, "plan.md"), "utf8")).toBe("one\n");
  writeFiles(workspace, { "plan.md": "theirs\n" });
  expect((await call("notes_commit", { message: "Replan" })).structuredContent.generation).toBe(2);

  writeFiles(folder, { "plan.md": "mine\n" });
  const refused = await notes("commit", folder, "--message", "Mine");
  expect(refused.stdout).toMatch(/^CONTENT_CONFLICT {2}.+\n {2}plan\.md: lines 1-5\nretryable: false\n$/);
  expect(refused.code).toBe(1);
  expect((await notes("status", folder)).stdout).toContain("Open conflicts:");
  expect((await notes("p", folder, "--resolve", "local")).code).toBe(0);
  expect((await notes("commit", folder, "-m", "Mine")).stdout).toContain("  plan.md  +1 -1\n");
  expect((await notes("log")).stdout).toMatch(/hive-cli.*Mine.*test-host.*Replan.*-Very first/s);
  expect((await daemonEditor.status()).notebook.requests.swap).toBeGreaterThan(0);
}

test("a store that one command named does not take the commits of the next", async () => {
  const box = await sandbox();
  const other = tempFolder();
  expect((await box.run(["notes", "pull", "team", "--store", other])).code).toBe(0);
  expect((await box.status()).binding.store).toContain(other);
  writeFiles(join(box.home, "team"), { "plan.md": "one\n" });
  expect((await box.run(["notes", "commit", "team", "-m", "Plan"])).code).toBe(1);
  expect((await box.status()).binding.store).not.toContain(other);
  expect(existsSync(join(other, "current"))).toBe(false);
});

test("two daemons exchange notes through a folder", () => exchange({ HIVE_NOTEBOOK_STORE: tempFolder() }), 90_000);

test.skipIf(lacksSeaweed("the exchange through S3"))(
  "two daemons exchange notes through SeaweedFS",
  async () => {
    const weed = await startSeaweed();
    await exchange(weed.env("exchange")).finally(() => weed.stop());
  },
  180_000,
);

test("only a command may leave the root, and not into the vault; a relay with another root is refused", async () => {
  const box = await sandbox();
  await box.serve();
  const outside = join(box.home, "outside");
  const { call } = await box.relay({ name: "hive-cli" });
  expect((await call("notes_pull", { path: outside })).structuredContent.code).toBe("INVALID_REQUEST");
  expect(existsSync(outside)).toBe(false);
  expect((await box.run(["notes", "pull", "vault/shared"])).stdout).toMatch(/^INVALID_REQUEST/);
  await expect(box.relay({ args: ["client", "--workspace-root", outside] })).rejects.toThrow(/workspace root.*outside/);
  expect((await box.run(["notes", "pull", "--workspace-root", outside])).stdout).toContain(`  ${outside}\n`);
});

test("the policy, the version and usage errors start no daemon", async () => {
  const box = await sandbox();
  const { stdout } = await box.run(["notes", "--bucket", "team", "policy", "--prefix", "wiki"]);
  expect(JSON.parse(stdout).Statement[0].Resource).toEqual(["arn:aws:s3:::team/wiki/current"]);
  expect((await box.run(["notes", "v"])).stdout).toMatch(/^hive-vault \d/);
  expect(await box.run(["notes", "commit"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--message") });
  expect(existsSync(box.state)).toBe(false);
});

test("the doctor checks the daemon's store", async () => {
  const store = tempFolder({ current: "{" });
  const box = await sandbox();
  const daemon = await box.serve();
  expect((await box.run(["doctor"])).stdout).toMatch(/^ok +notebook .*no commits yet/m);
  await daemon.stop();
  await box.serve({ args: ["--store", store] });
  expect((await box.run(["doctor"])).stdout).toMatch(/^failed +notebook /m);
  expect((await box.status()).notebook.store).toContain(store);
});

test("a host's entry carries what locates the notebook, and no credential", async () => {
  const box = await sandbox({ env: { AWS_REGION: "eu-west-1", AWS_SECRET_ACCESS_KEY: "not-for-the-entry" } });
  const entry = async (env) => (await box.run(["connect", "cursor", "--print"], { env })).stdout;
  expect(await entry({})).not.toContain("--region");
  const withBucket = await entry({ SLIVINGDOC_BUCKET: "team" });
  expect(withBucket).toMatch(/"--bucket",\s*"team",\s*"--region",\s*"eu-west-1"/);
  expect(withBucket).not.toContain("not-for-the-entry");
});

test("a private root inside the workspace root disables only the notebook", async () => {
  const box = await sandbox({ env: { HIVE_NOTEBOOK_PRIVATE_ROOT: "~/Projects/notebook/private" } });
  await box.serve();
  expect((await box.status()).notebook.problem).toContain("HIVE_NOTEBOOK_PRIVATE_ROOT");
  expect((await box.run(["doctor"])).stdout).toMatch(/^failed +notebook .*HIVE_NOTEBOOK_PRIVATE_ROOT/m);
});
