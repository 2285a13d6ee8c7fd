/** One home goes from the Python Hive to Hive and back. Each step throws where something did not carry over. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Instance } from "../harness/instance.ts";
import type { Original } from "./original.ts";
import { changesSince, readNotes } from "./vault.ts";

const project = "api";
const KEYED = { project, section: "tasks", content: "- [ ] Once\n", idempotency_key: "before-the-switch" };
const lesson = (title: string, more = {}) => ({ project, title, context: "c", problem: title, solution: "s", ...more });

function credentials({ home }: Instance): string[] {
  const state = join(home, ".local", "share", "hive");
  return ["daemon.token", "daemon.key", "daemon.crt"].map((name) => readFileSync(join(state, name), "utf8"));
}

export async function handOver(original: Original, hive: Instance): Promise<void> {
  await original.daemon(hive, async (theirs) => {
    await theirs.call("vault_write", KEYED);
    await theirs.call("capture_lesson", lesson("Quote paths", { tags: ["shell"] }));
    for (let reads = 0; reads < 3; reads++) await theirs.call("capture_lesson", { project, find: "Quote" });
    await theirs.call("delegate_task", { prompt: "Say something" });
    await theirs.call("vault_ask", { question: "Where are sessions kept?" });
    for (let reads = 0; reads < 3; reads++) await theirs.call("vault_query", { project: "web" });
  });
  const identity = credentials(hive);
  const notes = readNotes(hive.vault);

  const ours = await hive.connect();
  assert.deepEqual(credentials(hive), identity);
  assert.match(await ours.call("vault_write", KEYED), /^Idempotent no-op/);
  assert.match(
    await ours.call("capture_lesson", { project, find: "Quote paths" }),
    /Quote paths\n.*reinforcements 3, confidence 0\.78/,
  );
  assert.match(await ours.call("worker_status", {}), /Requests: 1\n- Tokens: 30/);
  assert.match(await ours.call("vault_history", { project, path: "90-lessons.md" }), /: changed\n.*: created$/);
  assert.equal(changesSince(notes, hive.vault), "");
  // A host that was not restarted still runs the old relay.
  assert.match(await original.session(hive, ["client"], (relay) => relay.call("vault_health", {})), /^- node: /m);

  await ours.call("capture_lesson", lesson("Choose Postgres", { kind: "decision" }));
  await ours.call("capture_lesson", lesson("Choose tabs", { kind: "preference" }));
  await ours.call("capture_lesson", lesson("Choose spaces", { supersedes: "Choose tabs" }));
  await ours.call("capture_lesson", lesson("Choose cron"));
  await ours.call("capture_lesson", { project, retire: "Choose cron" });
  await hive.disconnect();
  await hive.stop();

  await original.daemon(hive, async (theirs) => {
    assert.deepEqual(credentials(hive), identity);
    const found = await theirs.call("capture_lesson", { project, find: "Choose" });
    // It knows no retirement, so it lists those lessons too.
    assert.deepEqual(found.match(/(?<=\] Choose )\w+/g)?.toSorted(), ["Postgres", "cron", "spaces", "tabs"]);
    const text = await theirs.call("vault_query", { project, section: "lessons" });
    for (const label of ["Kind", "Author", "Superseded"]) assert.ok(text.includes(`**${label}:**`), label);
    assert.doesNotMatch(await theirs.call("vault_health", { project, checks: ["frontmatter", "links"] }), /90-lessons/);
    assert.match(await theirs.call("vault_write", KEYED), /^Idempotent no-op/);
    assert.match(await theirs.call("capture_lesson", lesson("Choose Postgres")), /already exists/);
    assert.match(await theirs.call("capture_lesson", lesson("Choose Redis")), /^Lesson captured/);
  });

  const live = await (await hive.connect()).call("recall", { project, limit: 20 });
  assert.deepEqual(live.match(/(?<=^### .{12} Choose )\w+/gm)?.toSorted(), ["Postgres", "Redis", "spaces"]);
}
