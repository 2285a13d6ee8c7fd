/** Names as people and assistants really type them. */
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { checkNewName } from "../../../src/daemon/vault/new-name.ts";
import { tempFolder } from "../../support/files.ts";
import { hive } from "../../support/parts.ts";

it("takes a bare name or a link for the one note of that name", async () => {
  const files = { "Areas/Supplier.md": "# A\none\n# B\ntwo\n", "x/Plan.md": "", "y/Plan.md": "" };
  const { call, as, read, vault } = await hive({ files });
  await call("vault_write", { path: "supplier", content: "three" });
  await call("vault_patch", { path: "[[Supplier|them]]", find: "two", replace: "2" });
  expect(read("Areas/Supplier.md")).toMatch(/^# A\none\n# B\n2\nthree/);
  expect((await call("vault_query", { path: "[[Supplier#A]]" })).text).toBe("# A\none\n");
  expect(readdirSync(vault)).not.toContain("supplier.md");
  expect((await call("vault_query", { path: "[[Plan]]" })).code).toBe("AMBIGUOUS");
  expect((await as("h", { rules: { hiddenPaths: ["Areas"] } })("vault_query", { path: "Supplier" })).code).toBe(
    "NOT_FOUND",
  );
  const created = await call("vault_write", { path: "Supplier", operation: "create", content: "x" });
  expect(created.text).toContain("no longer Areas/Supplier.md");
});

it.each([
  ["Why owls don’t blink", "Why owls don't blink"],
  ["10\u00a0km – Lauf", "10 km - Lauf"],
  ["It's “so”…", 'It’s "so"...'],
])("finds %j when %j is typed, unless it is hidden", async (name, typed) => {
  const { call, as, read, vault } = await hive({ files: { [`c/${name}.md`]: "Clipped.\n" } });
  await call("vault_write", { path: `c/${typed}.md`, content: "Mine." });
  expect(readdirSync(join(vault, "c"))).toEqual([`${name}.md`]);
  expect(read(`c/${name}.md`)).toContain("Mine.");
  const hiding = as("h", { rules: { hiddenPaths: [`c/${typed}.md`] } });
  expect((await hiding("vault_query", { path: `c/${name}.md` })).code).toBe("NOT_FOUND");
});

it("warns of a name that links or other systems refuse", async () => {
  const { call } = await hive({ files: { "n/a.md": "" } });
  for (const name of ["Meeting: budget", "Why?", "C# tips", "CON", ".NET tips", "a*b/c"]) {
    expect((await call("vault_write", { path: `n/${name}`, content: "x" })).text, name).toContain(
      "Warning about the name",
    );
  }
  expect((await call("vault_move", { path: "n/a", to: "n/nul" })).text).toContain("device");
  expect((await call("vault_write", { path: "n/Console (v1.2)", content: "x" })).text).not.toContain("Warning");
});

it.each(["a: b.md", "aux.md", "end./a.md"])("refuses %j by name on Windows", (path) => {
  expect(() => checkNewName(tempFolder(), path, "win32")).toThrow(/cannot be used/);
});

it("searches a folder named build, unless a tool made it", async () => {
  const files = {
    "Shed/dist/a.md": "joists",
    "app/package.json": "{}",
    "app/build/b.md": "joists",
    "venv/pyvenv.cfg": "",
    "venv/c.md": "joists",
  };
  const { call } = await hive({ files });
  await call("vault_write", { path: "Shed/build/Floor.md", content: "Lay the joists first." });
  expect((await call("vault_write", { path: "app/build/d.md", content: "joists" })).text).toContain("not searched");
  const { text } = await call("vault_search", { query: "joists" });
  expect([...new Set(text.match(/[\w/]+\.md/g))].sort()).toEqual(["Shed/build/Floor.md", "Shed/dist/a.md"]);
});

it("closes Obsidian's configuration under any name", async () => {
  const files = { ".obsidian-mobile/plugins/p/main.js": "", ".mine/app.json": "{}", ".mine/plugins/p/main.js": "" };
  const { call } = await hive({ files });
  for (const folder of [".obsidian-mobile", ".mine"]) {
    const path = `${folder}/plugins/p/main.js`;
    expect((await call("vault_query", { path })).code).toBe("FORBIDDEN");
    expect((await call("vault_write", { path, content: "x" })).code).toBe("FORBIDDEN");
  }
});

it.each(["link", "real"])(
  "hides a full path when the vault is set by its %s and the rule by the other",
  async (set) => {
    const real = tempFolder({ "Private/a.md": "secret", "b.md": "open" });
    const link = join(tempFolder(), "vault");
    symlinkSync(real, link);
    const [vault, other] = set === "link" ? [link, real] : [real, link];
    const { call } = await hive({ vault, env: { HIVE_HIDDEN_PATHS: join(other, "Private") } });
    expect((await call("vault_query", { path: "Private/a.md" })).code).toBe("NOT_FOUND");
    expect((await call("vault_query", { path: "b.md" })).text).toBe("open");
  },
);
