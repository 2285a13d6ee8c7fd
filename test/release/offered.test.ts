/** Each test asks both programs what they offer. The present build may offer more than the release, but never less. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { modelServer } from "../support/model-server.ts";
import { sandbox } from "../support/sandbox.ts";
import { expectKept, host, printed } from "./checks.ts";
import { describeReleases, PRESENT } from "./programs.ts";

/** Names each way in which a value that the `old` schema accepted is now refused, or an omitted one means otherwise. */
function narrowings(path, old, now) {
  if (!now) return [`${path} is gone`];
  const typesOf = (schema) => [schema.type ?? schema.anyOf?.map(({ type }) => type) ?? []].flat();
  const takes = (type) => typesOf(now).some((each) => each === type || (each === "number" && type === "integer"));
  const lost = [
    ...typesOf(old).map((type) => typesOf(now).length > 0 && !takes(type) && `no longer takes the type ${type}`),
    now.enum && !old.enum && "now takes only listed values",
    ...(old.enum ?? []).map((value) => now.enum && !now.enum.includes(value) && `no longer takes ${value}`),
    ...(now.required ?? []).map((name) => !old.required?.includes(name) && `now requires ${name}`),
    // A schema may leave a default unsaid to save room, but it may not state another.
    "default" in old && "default" in now && String(old.default) !== String(now.default) && "has another default",
    ...["minimum", "minLength", "minItems"].map((key) => now[key] > (old[key] ?? -Infinity) && `has a higher ${key}`),
    ...["maximum", "maxLength", "maxItems"].map((key) => now[key] < (old[key] ?? Infinity) && `has a lower ${key}`),
  ];
  return [
    ...lost.filter(Boolean).map((loss) => `${path} ${loss}`),
    ...(old.items ? narrowings(`${path}[]`, old.items, now.items ?? {}) : []),
    ...Object.entries(old.properties ?? {}).flatMap(([name, schema]) =>
      narrowings(`${path}.${name}`, schema, now.properties?.[name]),
    ),
  ];
}

async function offeredOverMcp(program) {
  const box = await sandbox();
  await box.serve({ program });
  const { client } = await box.relay({ program });
  const { tools } = await client.listTools();
  const schemas = Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema]));
  for (const prompt of (await client.listPrompts()).prompts) {
    const taken = prompt.arguments ?? [];
    schemas[`prompt ${prompt.name}`] = {
      properties: Object.fromEntries(taken.map(({ name }) => [name, {}])),
      required: taken.filter(({ required }) => required).map(({ name }) => name),
    };
  }
  const resources = [
    ...(await client.listResources()).resources.map(({ uri }) => uri),
    ...(await client.listResourceTemplates()).resourceTemplates.map(({ uriTemplate }) => uriTemplate),
  ];
  return { schemas, resources };
}

/** Every command, alias, flag and choice in the help, such as `hive notes pull --resolve <> local`. */
async function offeredInHelp(box, program, words = []) {
  const help = await printed(box, program, [...words, "--help"]);
  const [, commandList = ""] = help.split(/^Commands:$/m);
  const commands = [...commandList.matchAll(/^ {2}([a-z][\w|-]*)/gm)].map(([, names]) => names.split("|"));
  const offered = commands.flat();
  for (const [, names, value, about] of help.matchAll(/^ {2}((?:-\w, )?--[\w-]+)( <)?(.*(?:\n {3,}.*)*)/gm)) {
    const choices = about.match(/\(choices:[^)]*/)?.[0].match(/"[^"]+"/g) ?? [];
    for (const name of names.split(", ")) {
      offered.push(value ? `${name} <value>` : name, ...choices.map((choice) => `${name} ${choice}`));
    }
  }
  const all = offered.map((entry) => ["hive", ...words, entry].join(" "));
  for (const [name] of commands) {
    if (name !== "help") all.push(...(await offeredInHelp(box, program, [...words, name])));
  }
  return all;
}

/** The rows of the settings reference, which is generated from the declarations that the program runs on. */
function settingsOf(program) {
  const page = readFileSync(join(program, "../../docs/settings.md"), "utf8");
  return [...page.matchAll(/^\| (`HIVE_.*?) \|(.*)/gm)].map(([, names, about]) => ({
    names: names.match(/(?<=`)[A-Z][A-Z\d_]+(?=`)/g),
    takes: about.match(/.*Takes (.*)\./)?.[1] ?? "",
  }));
}

/** The path and type of each field, such as `.git.held: number`. A null says nothing about the type. */
function fieldsOf(value, path = "") {
  if (value === null || value === undefined) return [path];
  if (Array.isArray(value)) return [path, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (typeof value !== "object") return [path, `${path}: ${typeof value}`];
  return [path, ...Object.entries(value).flatMap(([name, item]) => fieldsOf(item, `${path}.${name}`))];
}

/** What programs read in the answers to one fixed series of calls: fields, error codes and exit codes. */
async function answersOf(program) {
  const model = await modelServer();
  const box = await sandbox({ files: { "plan.md": "# Plan\n\nFirst\n" }, git: true, env: model.workerEnv });
  await box.serve({ program });
  const { ok, json, call } = await host(box, program);
  const results = { "/health": await box.health(), "/status": await box.status() };
  // The requests that happen to have been counted by now are no fields.
  results["/status"].notebook.requests &&= {};

  const path = join(box.home, "Projects/notebook/team");
  results.notes_pull = (await ok("notes_pull", { path })).structuredContent;
  writeFiles(path, { "a.md": "a\n" });
  results.notes_status = (await ok("notes_status", { path })).structuredContent;
  results.notes_commit = (await ok("notes_commit", { path, message: "Add a" })).structuredContent;
  results.notes_log = (await ok("notes_log")).structuredContent;

  const editorCalls = {
    open_document: { source: "plan.md" },
    read_document: {},
    get_structure: {},
    get_section: { section: "Plan" },
    request_edit_lock: { section: "Plan" },
    replace_section: { section: "Plan", content: "# Plan\n\nSecond\n" },
    release_lock: { section: "all" },
    replace_text: { search: "Second", replace: "Third" },
    insert_after: { section: "Plan", text: "# More" },
    append: { text: "End" },
    snapshot: { label: "Mine" },
    get_revision_history: {},
    get_dirty_regions: {},
    poll_context: {},
  };
  for (const [tool, args] of Object.entries(editorCalls)) results[tool] = await json(tool, args);
  // The age of the last commit is null until there is one.
  await ok("vault_write", { path: "done.md", operation: "create", content: "Done", commit: true });
  for (const line of ["status --json", "doctor --json", "share --json", "delegate --prompt Hello"]) {
    results[line] = JSON.parse((await box.run(line.split(" "), { program })).stdout);
  }
  // Whether a commit is still owed depends on the moment.
  results["status --json"].git.oldest_age_s ??= 0;

  const codes = results["doctor --json"].checks.map(({ check }) => `doctor checks ${check}`);
  for (const [tool, args] of [
    ["vault_query", { path: "absent.md" }],
    ["vault_write", { path: "plan.md", operation: "create", content: "Again" }],
    ["vault_write", { path: "plan.md", content: "Late", if_version: "0123456789ab" }],
    ["vault_patch", { path: "plan.md", find: "Absent", replace: "Present" }],
    ["vault_move", {}],
    ["get_section", { section: "Absent" }],
  ]) {
    codes.push(`${tool} ${JSON.stringify(args)} fails with ${(await call(tool, args)).code}`);
  }
  for (const line of ["status", "status --unknown", "notes commit", "search absent", "edit absent.md --print"]) {
    codes.push(`hive ${line} exits with ${(await box.run(line.split(" "), { program })).code}`);
  }
  return [...fieldsOf(results), ...codes];
}

describeReleases("what is offered by release", (release) => {
  const ofBoth = (ask) => Promise.all([release, PRESENT].map((program) => ask(program)));

  test("every tool, prompt and resource is still there, and takes all that it took", async () => {
    const [old, now] = await ofBoth(offeredOverMcp);
    expect(old.schemas.vault_write.properties.operation.enum).toContain("append");
    const losses = Object.entries(old.schemas).flatMap(([name, schema]) => narrowings(name, schema, now.schemas[name]));
    expect(losses).toEqual([]);
    expectKept(old.resources, now.resources);
  });

  test("results keep their fields, and failures their codes", async () => {
    const [old, now] = await ofBoth(answersOf);
    expect(old).toContain(".notes_commit.generation: number");
    expectKept(old, now);
  }, 120_000);

  test("every command and flag is still there", async () => {
    const box = await sandbox();
    const [old, now] = await ofBoth((program) => offeredInHelp(box, program));
    expect(old).toEqual(expect.arrayContaining(["hive notes c", 'hive notes pull --resolve "local"']));
    // The help of connect leaves out the notebook's flags, so those are tried.
    for (const entry of old.filter((known) => known.startsWith("hive connect --") && !now.includes(known))) {
      const flag = entry.replace("<value>", "1").split(" ").slice(2);
      const { stderr } = await box.run(["connect", "cursor", "--print", ...flag], { program: PRESENT });
      if (!stderr.startsWith("error:")) now.push(entry);
    }
    expectKept(old, now);
  }, 120_000);

  test("the flags that the help leaves out, which services and hosts' entries hold, still work", async () => {
    const box = await sandbox();
    await box.serve({ program: PRESENT, args: ["--mode", "service", "--host", "127.0.0.1"] });
    expect(await box.status()).toMatchObject({ mode: "service" });
    await (await host(box, PRESENT, { args: ["--host", "localhost"] })).ok("vault_list");
    expect(await printed(box, PRESENT, ["connect", "--headers-from", box.state])).toContain(box.token());
  });

  test("every setting and its other names are still there, and take the values that they took", async () => {
    const [old, now] = [release, PRESENT].map(settingsOf);
    const namesIn = (rows) => rows.flatMap(({ names }) => names);
    expect(namesIn(old)).toEqual(expect.arrayContaining(["VAULT_PATH", "HIVE_CONNECTION_IDLE_S"]));
    expectKept(namesIn(old), namesIn(now));

    const box = await sandbox();
    // No daemon runs, so the command fails in any case. It names a setting only if it refuses the value.
    async function refused(env) {
      const { stdout, stderr } = await box.run(["status"], { program: PRESENT, env });
      return Object.keys(env).filter((name) => new RegExp(`${name}\\b`).test(stdout + stderr));
    }
    expect(await refused({ HIVE_WATCH: "nonsense" })).toEqual(["HIVE_WATCH"]);
    const valuesOf = (takes) =>
      takes.match(/(?<=^one of ).*/)?.[0].split(", ") ?? takes.match(/(?<=from |to |least )[\d.]+|true|false/g) ?? [];
    // The port stays the sandbox's own.
    const values = old
      .filter(({ names }) => !(names[0] in box.env))
      .map(({ names, takes }) => [names[0], valuesOf(takes)]);
    for (let index = 0; values.some(([, taken]) => index in taken); index++) {
      const env = Object.fromEntries(values.flatMap(([name, taken]) => (index in taken ? [[name, taken[index]]] : [])));
      expect(await refused(env)).toEqual([]);
    }
  });
});
