/** Several machines edit and commit through one store while store calls, file operations and saves fail or crash. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { NotebookError } from "../../../src/daemon/notebook/failure.ts";
import { parseCommit } from "../../../src/daemon/notebook/git/objects.ts";
import { readPack } from "../../../src/daemon/notebook/git/pack.ts";
import { WorkspaceDatabase } from "../../../src/daemon/notebook/workspace/database.ts";
import { seeded } from "../../support/faulty-store.ts";
import { tempFolder } from "../../support/files.ts";
import { machine, pair, published } from "./workspace/machines.ts";

const disk = vi.hoisted(() => ({ step: (_path) => {} }));

vi.mock("node:fs", async (original) => {
  const fs = await original();
  const watched = ["openSync", "mkdirSync", "renameSync", "unlinkSync", "rmSync", "rmdirSync"].map((name) => [
    name,
    (path, ...rest) => {
      disk.step(String(path));
      return fs[name](path, ...rest);
    },
  ]);
  return { ...fs, ...Object.fromEntries(watched) };
});

vi.setConfig({ testTimeout: 120_000 });

afterEach(() => {
  disk.step = () => {};
  vi.restoreAllMocks();
});

/** `choose(step)` gives "error", "crash" or nothing for each step of a machine. After a crash, all its steps fail. */
async function world({ machines: count, workspacesEach }) {
  const store = tempFolder();
  const packs = new Map();
  const accepted = new Map();
  const acknowledged = [];
  const plan = { choose: (_step) => undefined, meanwhile: (_machine) => {} };
  let calm = false;
  let serial = 0;

  function calmly(work) {
    calm = true;
    try {
      return work();
    } finally {
      calm = false;
    }
  }

  function step(host, name) {
    if (calm || !host) return;
    const fault = host.crashed ? "crash" : plan.choose(name);
    if (!fault) return;
    host.crashed = fault === "crash";
    if (name.startsWith("store")) throw new NotebookError("STORAGE_FAILURE", "Injected.");
    throw Object.assign(new Error("Injected."), { code: "EIO" });
  }

  function observe(name, [key, bytes], answer) {
    if (name === "put") packs.set(key, bytes);
    if (name !== "swap" || key !== "current" || answer === "lost") return;
    const { checkpoint, increments } = JSON.parse(bytes);
    for (const { head, key } of [checkpoint, ...increments]) accepted.set(head, packs.get(key));
  }

  const hosts = Array.from({ length: count }, () => {
    const faulty =
      (real, name) =>
      async (...args) => {
        step(host, `store ${name}`);
        plan.meanwhile(host);
        const answer = await real[name](...args);
        observe(name, args, answer);
        step(host, `store ${name} answer`);
        return answer;
      };
    const wrap = (real) => ({
      ...Object.fromEntries(["get", "put", "swap", "list", "delete"].map((name) => [name, faulty(real, name)])),
      close: () => real.close(),
    });
    const host = { ...machine(store, { wrap, env: { HIVE_NOTEBOOK_CHECKPOINT_PACKS: "4" } }), crashed: false };
    return host;
  });
  const hostOf = (path) => hosts.find(({ settings }) => path.startsWith(settings.workspaceRoot));
  disk.step = (path) => step(hostOf(path), "disk");
  const { save } = WorkspaceDatabase.prototype;
  vi.spyOn(WorkspaceDatabase.prototype, "save").mockImplementation(async function (folder, ...rest) {
    step(hostOf(folder), "save");
    await save.call(this, folder, ...rest);
    step(hostOf(folder), "saved");
  });

  const agents = hosts.flatMap((host, h) =>
    Array.from({ length: workspacesEach }, (_, w) => {
      const name = `agent${h}${w}`;
      return { ...host.workspace(name), name, host, lines: [], own: undefined, unsure: false };
    }),
  );
  const section = ({ name, lines }) => `# ${name}\n${lines.join("")}end of ${name}\n-\n-\n-\n-\n`;
  for (const agent of agents) {
    await agent.pull();
    if (agent !== agents[0]) continue;
    agent.write({ "shared.md": agents.map(section).join("") });
    await agent.commit();
  }

  /** Adds a line to the agent's part of the shared file, and moves its own file to a new folder. */
  const edit = (agent) =>
    calmly(() => {
      const line = `line ${++serial}\n`;
      const end = `end of ${agent.name}\n`;
      agent.lines.push(line);
      if (agent.own) agent.remove(agent.own);
      agent.own = `${agent.name}-${serial}/note.md`;
      const shared = readFileSync(join(agent.folder, "shared.md"), "utf8");
      agent.write({ "shared.md": shared.replace(end, line + end), [agent.own]: agent.name });
    });

  /** One try. A commit keeps its key until it is answered, as a relay's does. */
  async function commit(agent) {
    agent.key ??= `commit ${++serial}`;
    try {
      // A file that is edited during the pull is left alone, and its conflict with it.
      if (agent.unsure && (await agent.pull({ resolve: "local" })).skipped) return;
      agent.unsure = false;
      const { files } = await agent.commit({ key: agent.key, message: agent.key });
      if (agent.host.crashed) return;
      if (files.length > 0) acknowledged.push(agent.key);
      agent.key = undefined;
    } catch (error) {
      expectInjected(agent, error);
    }
  }

  function expectInjected(agent, error) {
    if (/no longer shows/.test(error.message)) Object.assign(agent, { unsure: true, key: undefined });
    else if (!/STORAGE_FAILURE|RECOVERY_FAILURE|INVALID_REQUEST/.test(error.code)) throw error;
    if (error.code === "INVALID_REQUEST") expect(error.message).toContain("cannot be read (EIO)");
  }

  async function revive() {
    for (const host of hosts.filter(({ crashed }) => crashed)) {
      await host.restart();
      host.crashed = false;
    }
  }

  const isCompacted = () => JSON.parse(readFileSync(join(store, "current"), "utf8")).checkpoint.throughGeneration > 1;

  async function verify() {
    Object.assign(plan, { choose: () => undefined, meanwhile: () => {} });
    await revive();
    for (const agent of agents) for (let round = 0; round < 3; round++) await commit(agent);
    const expected = Object.fromEntries(agents.filter(({ own }) => own).map(({ own, name }) => [own, name]));
    expected["shared.md"] = agents.map(section).join("");
    expect(await published(store)).toEqual(expected);
    for (const agent of agents) {
      await agent.pull();
      expect(
        Object.entries(agent.files())
          .filter(([path]) => !path.startsWith(".hive-discarded"))
          .sort(),
      ).toEqual(Object.entries(expected).sort());
    }
    const messages = [];
    for (const [head, pack] of accepted) {
      const objects = await readPack(pack, { maxBytes: 1e8, maxObjectBytes: 1e8 });
      messages.push(parseCommit(objects.find(({ id }) => id === head).body).message);
    }
    expect(messages).toEqual([...new Set(messages)]);
    expect(messages).toEqual(expect.arrayContaining(acknowledged));
    expect(isCompacted()).toBe(true);
    return acknowledged.length;
  }

  return { store, agents, isCompacted, acknowledged, plan, edit, commit, revive, verify, expectInjected };
}

test.for(["error", "crash"])("a commit survives one %s at each of its steps in turn", async (fault) => {
  const { agents, plan, edit, commit, revive, verify } = await world({ machines: 2, workspacesEach: 1 });
  const [victim, other] = agents;
  const storeSteps = ["get", "put", "swap"].flatMap((call) => [`store ${call}`, `store ${call} answer`]);
  for (const kind of ["disk", "save", "saved", ...storeSteps]) {
    for (let at = 0, reached = true; reached; at++) {
      edit(other);
      await commit(other);
      edit(victim);
      let left = at;
      plan.choose = (step) => (step === kind && left-- === 0 ? fault : undefined);
      await commit(victim);
      reached = left < 0;
      expect(reached || at > 0, kind).toBe(true);
      plan.choose = () => undefined;
      await revive();
      edit(victim);
      await commit(victim);
      expect(victim.key).toBeUndefined();
    }
  }
  expect(await verify()).toBeGreaterThan(40);
});

test("a received file that cannot be read during recovery is not taken for a local addition", async () => {
  const { a, b, store } = await pair({ "a.md": "a\n" });
  a.write({ "new.md": "n\n" });
  await a.commit();
  const fail = () => {
    throw Object.assign(new Error("Injected."), { code: "EIO" });
  };
  const received = join(b.folder, "new.md");
  disk.step = (path) => path === b.folder && existsSync(received) && fail();
  await expect(b.pull()).rejects.toMatchObject({ code: "RECOVERY_FAILURE" });
  disk.step = (path) => path === received && fail();
  await b.pull().catch(() => {});
  disk.step = () => {};
  a.remove("new.md");
  await a.commit();
  await b.commit();
  expect(await published(store)).toEqual({ "a.md": "a\n" });
});

const SEEDS = Array.from({ length: Number(process.env.SIMULATION_SEEDS ?? 3) }, (_, index) => index + 1);

test.for(SEEDS)("machines that work at once lose and double nothing (seed %i)", async (seed) => {
  const fraction = seeded(seed);
  const random = (below) => Math.floor(fraction() * below);
  const { store, agents, isCompacted, acknowledged, plan, edit, commit, revive, verify, expectInjected } = await world({
    machines: 3,
    workspacesEach: 2,
  });
  for (const agent of agents) await agent.pull();
  plan.choose = (step) => {
    const roll = random(step === "disk" ? 150 : 50);
    return ["crash", "error", "error"][roll];
  };
  plan.meanwhile = (host) => {
    const agent = agents[random(agents.length * 8)];
    if (agent?.host === host) edit(agent);
  };
  // Timing decides who meets which fault, so it runs until enough has happened.
  for (let round = 0; round < 12 || acknowledged.length <= 10 || !isCompacted(); round++) {
    const turns = agents.map((agent) => {
      if (random(4) > 0) edit(agent);
      if (agent.key || agent.unsure || random(4) > 0) return commit(agent);
      return agent.pull().catch((error) => expectInjected(agent, error));
    });
    await Promise.all(turns);
    await revive();
    if (round % 2 === 0) expect(await published(store)).toHaveProperty(["shared.md"]);
  }
  expect(await verify()).toBeGreaterThan(10);
});
