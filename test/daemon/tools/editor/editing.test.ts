import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { META_KEY } from "../../../../src/common/protocol/daemon.ts";
import { Journal } from "../../../../src/daemon/vault/write/journal.ts";
import { editor, PLAN } from "../../../support/editor.ts";

async function opened(options) {
  const box = await editor(options);
  await box.ann("open_document", { source: "plan" });
  return { ...box, content: async () => (await box.ann("read_document")).content };
}

test("all tool definitions together take at most 24 KB and 40 tools", async () => {
  const { parts, call } = await editor();
  const tools = parts().catalog.listTools(call.who);
  expect(tools.filter(({ inputSchema }) => "document" in inputSchema.properties)).toHaveLength(17);
  expect(tools.length).toBeLessThanOrEqual(40);
  expect(Buffer.byteLength(JSON.stringify(tools))).toBeLessThanOrEqual(24_000);
});

test("an agent reads and edits a note without a tab, and its line endings and BOM stay", async () => {
  const { ann, read } = await opened({ files: { "plan.md": `\uFEFF${PLAN.replaceAll("\n", "\r\n")}` } });
  expect(await ann("read_document")).toMatchObject({ content: PLAN, total_lines: 9, sections: 1 });
  const goals = await ann("get_section", { section: "goals" });
  expect(goals).toMatchObject({ content: "## Goals\nship the editor\n", line_start: 4, line_end: 6, dirty: false });
  const renamed = await ann("replace_section", { section: goals.id, content: "## Aims\r\nship it\r\n" });
  expect(renamed).toMatchObject({
    id: goals.id,
    heading: "Aims",
    lines_before: 3,
    lines_after: 3,
    new_section_ids: [],
  });
  const inserted = await ann("insert_after", { section: "Aims", text: "## Costs\nlow\n" });
  expect(inserted).toEqual({ inserted_at_line: 7, new_section_ids: [expect.any(String)] });
  await ann("replace_section", { section: "Costs", content: "high\n", keep_heading: true });
  expect(await ann("append", { text: "end" })).toEqual({ inserted_at_line: 13, new_section_ids: [] });
  const expected = "\uFEFF# Plan\nintro\n\n## Aims\nship it\n\n## Costs\nhigh\n\n## Risks\nnone yet\n\nend";
  await expect.poll(() => read("plan.md"), { timeout: 10_000 }).toBe(expected.replaceAll("\n", "\r\n"));
});

test("writing a section back as it was read changes nothing, and one new word is one small change", async () => {
  const { ann, tab } = await opened();
  const page = await tab();
  for (const section of ["Plan", "Goals", "Risks"]) {
    await ann("replace_section", { section, content: (await ann("get_section", { section })).content });
  }
  await ann("replace_section", { section: "Goals", content: "## Goals\nship the product\n" });
  const { updates } = await page.next("updates");
  expect(updates).toMatchObject([{ by: { kind: "agent", name: "ann" }, changes: [32, [6, "product"], 20] }]);
});

test("failures are JSON, with what the agent needs to try again", async () => {
  const { ann } = await opened({ files: { "plan.md": "# A\nsame\n# A\nsame\n# Budget\nmoney\n" } });
  const error = async (name, args) => (await ann(name, args)).error;
  expect(await error("get_section", { section: "A" })).toMatchObject({
    code: "SECTION_AMBIGUOUS",
    matches: [{ line_start: 1 }, { line_start: 3 }],
  });
  expect((await error("get_section", { section: "Budgt" })).suggestions[0].heading).toBe("Budget");
  expect(await error("replace_text", { search: "same", replace: "x" })).toMatchObject({
    code: "FUZZY_MATCH_AMBIGUOUS",
    matches: [{ line: 2 }, { line: 4 }],
  });
  expect((await error("replace_text", { search: "same", replace: "x", options: { occurrence: 3 } })).code).toBe(
    "FUZZY_MATCH_FAILED",
  );
  expect((await error("replace_text", { search: "monay", replace: "x" })).candidates[0]).toMatchObject({
    line: 6,
    distance: 1,
  });
  expect((await error("replace_text", { search: " ", replace: "x" })).code).toBe("INVALID_REQUEST");
  expect((await error("restore_snapshot", { snapshot_id: "x" })).code).toBe("SNAPSHOT_NOT_FOUND");
  expect((await error("open_document", { source: "absent" })).code).toBe("SOURCE_NOT_FOUND");
  expect((await error("write_document", { content: "x" })).code).toBe("NO_EDITOR_CONNECTED");
  expect((await error("get_cursor_context", {})).code).toBe("NO_EDITOR_CONNECTED");
  expect(await ann("replace_text", { search: "same", replace: "x", options: { occurrence: 2 } })).toMatchObject({
    matched: "same",
    line: 4,
    fuzzy_applied: false,
  });
});

test("a long document, section and structure come in pages of valid JSON", async () => {
  const text = `# Long\n${'"😀"'.repeat(900)}\n${Array.from({ length: 60 }, (_, n) => `## S${n}\nbody\n`).join("")}`;
  const { call } = await opened({ files: { "plan.md": text }, env: { HIVE_MAX_REPLY_BYTES: "1024" } });
  async function pages(name, field, args = {}) {
    const all = [];
    for (let offset = 0; offset !== undefined; ) {
      const reply = await call(name, { ...args, offset });
      expect(Buffer.byteLength(reply.text)).toBeLessThanOrEqual(1024);
      all.push(JSON.parse(reply.text)[field]);
      offset = JSON.parse(reply.text).next_offset;
    }
    return all;
  }
  await call("open_document", { source: "plan.md" });
  const parts = await pages("read_document", "content");
  expect(parts.join("")).toBe(text);
  expect(parts.every((part) => part.isWellFormed())).toBe(true);
  expect((await pages("get_section", "content", { section: "Long" })).join("")).toBe(text.split("\n## ")[0]);
  expect((await pages("get_structure", "sections")).flat()).toHaveLength(61);
});

test("a resend is applied once, even if the daemon died before it recorded its answer", async () => {
  const { ann, restart, content, tab } = await opened();
  const forgetful = vi.spyOn(Journal.prototype, "remember").mockImplementation(() => {});
  onTestFinished(() => forgetful.mockRestore());
  const write = () => ann("write_document", { content: "new" }, { meta: { [META_KEY]: "one" } });
  const append = () => ann("append", { text: "once" }, { meta: { [META_KEY]: "two" } });
  const page = await tab();
  const [written] = await Promise.all([write(), page.answer("accept")]);
  const appended = await append();
  await restart();
  expect([await write(), await append()]).toEqual([written, appended]);
  expect(await content()).toBe("new\nonce");
});

test("reads follow the person until the agent opens something, and edits stay where it last read", async () => {
  const { ann, tab } = await editor();
  expect((await ann("read_document")).error.code).toBe("DOCUMENT_NOT_OPEN");
  const plan = await tab();
  expect((await ann("read_document")).content).toBe(PLAN);
  const other = await tab("other.md");
  await ann("poll_context");
  await ann("append", { text: "mine" });
  expect([plan.text(), other.text()]).toEqual([`${PLAN}\nmine`, "# Other\ntext\n"]);
  expect((await ann("read_document")).content).toBe(other.text());
  await ann("open_document", { source: "plan.md" });
  expect((await ann("read_document")).content).toBe(plan.text());
});

test("a caller with no id works by its handle, which carries its dirty flags", async () => {
  const { agent, tab } = await editor();
  const nameless = agent(undefined);
  const { document } = await nameless("open_document", { source: "plan.md" });
  await (await tab()).type("ship", "sell");
  expect((await nameless("append", { text: "x" })).error.code).toBe("DOCUMENT_NOT_OPEN");
  const replace = () => nameless("replace_section", { document, section: "Goals", content: "## Goals\n" });
  expect((await replace()).error.code).toBe("SECTION_CHANGED");
  await nameless("get_section", { document, section: "Goals" });
  expect(await replace()).toMatchObject({ heading: "Goals" });
});

test("a caller's policy holds for the document in front, for a handle and for what the person sends", async () => {
  const { agent, tab } = await editor();
  const page = await tab();
  const blind = agent("blind", { rules: { hiddenPaths: ["plan.md"] } });
  for (const args of [{}, { document: page.at().document }]) {
    expect((await blind("read_document", args)).error.code).toBe("DOCUMENT_NOT_OPEN");
    expect((await blind("open_document", { source: "plan.md" })).error.code).toBe("SOURCE_NOT_FOUND");
  }
  await page.type("Goals", "Secrets");
  await page.ask("a", "intro");
  expect(await blind("poll_context")).toEqual({ events: [], cursor: null, dirty_count: null });
  const fenced = agent("fenced", { rules: { writablePaths: ["inbox"] } });
  expect((await fenced("read_document")).content).toBe(page.text());
  expect((await fenced("append", { text: "x" })).error.code).toBe("FORBIDDEN");
  expect((await fenced("write_document", { content: "x" })).error.code).toBe("FORBIDDEN");
  const reader = agent("reader", { rules: { readOnly: true } });
  expect(await reader("open_document", { source: "plan.md" })).toMatchObject({ source_type: "file" });
  expect((await reader("open_document", { show: true })).error.code).toBe("FORBIDDEN");
});

test("a scratch document is still the caller's after a restart", async () => {
  const { ann, restart } = await editor();
  expect(await ann("open_document")).toMatchObject({ source_type: "blank", source_ref: null, total_lines: 1 });
  await ann("append", { text: "draft" });
  await restart();
  expect((await ann("read_document")).content).toBe("draft");
});

test("a URL opens as a scratch document, and a notebook file only under the workspace root", async () => {
  const server = createServer((_request, response) =>
    response.setHeader("content-type", "text/markdown").end("# Web\r\n"),
  );
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const source = `http://127.0.0.1:${server.address().port}/page.md`;
  expect((await (await editor()).ann("open_document", { source })).error.code).toBe("SOURCE_READ_FAILED");
  const { ann, call, settings } = await editor({ env: { HIVE_EDITOR_FETCH_PRIVATE: "true" } });
  expect(await ann("open_document", { source })).toMatchObject({ source_type: "url", source_ref: source, sections: 1 });

  const folder = join(settings.workspaceRoot, "team");
  mkdirSync(folder, { recursive: true });
  await call("notes_pull", { path: folder });
  const [inside, outside] = [join(folder, "a.md"), join(settings.workspaceRoot, "..", "a.md")];
  for (const file of [inside, outside]) writeFileSync(file, "shared");
  expect((await ann("open_document", { source: outside })).error.code).toBe("SOURCE_READ_FAILED");
  await ann("open_document", { source: inside });
  await ann("append", { text: "more" });
  await expect.poll(() => readFileSync(inside, "utf8"), { timeout: 10_000 }).toBe("shared\nmore");
});

test("show uses a connected tab, else the desktop, and no reply holds the ticket", async () => {
  const { agent, tab } = await editor();
  const links = [];
  const openLink = (link) => links.push(link);
  const [host, command] = [agent("host", { openLink }), agent("command", { openLink, isCommand: true })];
  expect(await agent("far")("open_document", { source: "plan", show: true })).toMatchObject({ shown: false });
  const reply = await host("open_document", { source: "plan", show: true });
  expect(links).toEqual([expect.stringContaining("ticket=")]);
  expect(JSON.stringify(reply)).not.toMatch(/ticket|127\.0/);
  const page = await tab("other.md");
  await host("open_document", { source: "plan", show: true });
  expect(await page.next("show")).toMatchObject({ document: reply.document });
  expect(await command("open_document", { show: true })).toEqual({ shown: true });
  expect(links.slice(1)).toEqual([expect.not.stringContaining("document=")]);
});
