import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { editorSession, hasBrowser } from "../support/browser.ts";
import { caretAfter, fromMenu, intercept, press, says, shows, succeeds } from "../support/page.ts";

const PLAN = "# Plan\n\nWe ship in spring.\n\n## Risks\n\nNone so far.\n\n## Notes\n\nEnd.";

// A browser is slow to start, so each test walks through several steps in one.
describe.skipIf(!hasBrowser)("the editor's page", { timeout: 120_000 }, () => {
  test("a person and an agent write one note together", async ({ annotate }) => {
    const { box, agent, open } = await editorSession({ files: { "plan.md": PLAN } });
    const page = await open("plan.md");
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    await succeeds(agent, "read_document");

    await annotate("typing goes on at the caret while the agent edits above it");
    await caretAfter(page, "End.");
    await Promise.all([
      page.keyboard.type(" Typed meanwhile.", { delay: 15 }),
      succeeds(agent, "replace_text", { search: "spring", replace: "early summer" }),
    ]);
    const typed = `${PLAN} Typed meanwhile.`;
    const together = typed.replace("spring", "early summer");
    await shows(page, together);
    await expect.poll(() => box.read("plan.md")).toBe(together);
    await says(page, "#save-state", "Saved");

    await annotate("an agent's edit is highlighted, and one undo step");
    await succeeds(agent, "replace_text", { search: "None so far", replace: "<b>Rain</b>" });
    await page.locator(".agent-edit", { hasText: "Rain" }).waitFor();
    await page.keyboard.press("ControlOrMeta+z");
    await shows(page, together);
    await expect.poll(async () => (await succeeds(agent, "read_document")).content).toBe(together);

    await annotate("Send to AI delivers the selection with its instruction");
    await caretAfter(page, "None so far.");
    await page.keyboard.press("Shift+Home");
    await press(page, "Send to AI");
    await page.getByLabel("Instruction").fill("Name two");
    await page.keyboard.press("Enter");
    await says(page, "#delivery", "Waiting for test-host…");
    await expect
      .poll(async () => (await succeeds(agent, "poll_context")).events.find(({ event }) => event === "user_selection"))
      .toMatchObject({ data: { selected_text: "None so far.", instruction: "Name two" } });
    await says(page, "#delivery", "✓ Delivered to test-host");

    await annotate("a lock on the caret's section needs the person's leave, and the caret stays in its sentence");
    await caretAfter(page, "None so far.");
    await expect.poll(() => succeeds(agent, "get_cursor_context")).toMatchObject({ section_heading: "Risks" });
    const refused = agent.call("request_edit_lock", { section: "Risks" });
    await press(page, "Keep writing");
    expect((await refused).text).toContain("SECTION_LOCKED_BY_USER");
    const granted = succeeds(agent, "request_edit_lock", { section: "Risks" });
    await press(page, "Allow");
    await granted;
    await says(page, '[data-locked-by="test-host"]', "## Risks");
    await page.keyboard.type("!");
    await shows(page, together.replace("far.", "far.!"));
    await page.keyboard.press("Backspace");
    await succeeds(agent, "release_lock", { section: "all" });
    await page.waitForSelector(".agent-lock", { state: "detached" });

    await annotate("a whole replacement waits for the person, and stray keys do not answer it");
    const rejected = agent.call("write_document", { content: "# Other" });
    await says(page, ".cm-merge-b .cm-line", "# Other");
    await page.keyboard.type(" \n");
    await press(page, "Reject");
    expect((await rejected).text).toContain("CONFIRMATION_DENIED");
    await shows(page, together);
    const accepted = succeeds(agent, "write_document", { content: "# Other" });
    await press(page, "Accept");
    await accepted;
    await shows(page, "# Other");

    await annotate("a snapshot is restored as one undoable edit");
    await press(page, "History");
    await page.getByRole("button", { name: "Restore" }).dblclick();
    await shows(page, together);
    await page.keyboard.press("ControlOrMeta+z");
    await shows(page, "# Other");

    await annotate("a remote edit waits until a composition ends");
    await caretAfter(page, "Other");
    const input = await page.context().newCDPSession(page);
    await input.send("Input.imeSetComposition", { text: "にほ", selectionStart: 2, selectionEnd: 2 });
    await expect.poll(async () => (await succeeds(agent, "read_document")).content).toBe("# Otherにほ");
    await succeeds(agent, "replace_text", { search: "Other", replace: "A longer title " });
    await input.send("Input.imeSetComposition", { text: "にほん", selectionStart: 3, selectionEnd: 3 });
    await shows(page, "# Otherにほん");
    await input.send("Input.insertText", { text: "日本" });
    await shows(page, "# A longer title 日本");
    await expect.poll(() => box.read("plan.md")).toBe("# A longer title 日本");
    expect(errors).toEqual([]);
  });

  test("typing survives other tabs, the disk, a lost connection and a change of document", async ({ annotate }) => {
    const { box, agent, context, link, open } = await editorSession({ files: { "plan.md": PLAN }, git: true });
    const other = await open("plan.md");
    const line = await intercept(context);
    const page = await context.newPage();
    await page.goto(await link("plan.md"));
    await shows(page, PLAN);

    await annotate("undo takes back this tab's typing, not another tab's or a save on disk");
    await caretAfter(page, "End.");
    await page.keyboard.insertText(" Mine.");
    await caretAfter(other, "None so far.");
    await other.keyboard.insertText(" Theirs.");
    const theirs = PLAN.replace("far.", "far. Theirs.");
    await expect.poll(() => box.read("plan.md")).toBe(`${theirs} Mine.`);
    let text = theirs.replace("spring", "autumn");
    writeFileSync(join(box.vault, "plan.md"), `${text} Mine.`);
    await shows(page, `${text} Mine.`);
    await page.keyboard.press("ControlOrMeta+z");
    await page.keyboard.press("ControlOrMeta+z");
    await shows(page, text);
    await shows(other, text);

    await annotate("unconfirmed typing outlives a reconnect, also one that is answered with the whole text");
    for (const forgetVersion of [false, true]) {
      Object.assign(line, { holding: true, forgetVersion });
      await page.keyboard.insertText(" Held.");
      await other.keyboard.insertText("!");
      text = `${text.replace(/Theirs\.!*/, "$&!")} Held.`;
      await shows(page, text);
      line.holding = false;
      await line.cut();
      await shows(other, text);
    }

    await annotate("closing warns, and another document waits, while typing is unconfirmed");
    line.holding = true;
    await page.keyboard.insertText(" Last.");
    const warning = page.waitForEvent("dialog");
    await page.close({ runBeforeUnload: true });
    await (await warning).dismiss();
    const picker = page.waitForEvent("filechooser");
    await fromMenu(page, "Open a local file…");
    await (await picker).setFiles({ name: "a.md", mimeType: "text/markdown", buffer: Buffer.from("\uFEFFa\r\nb") });
    await expect.poll(() => line.lastResult).toMatchObject({ kind: "scratch" });
    await shows(page, `${text} Last.`);
    line.holding = false;
    await line.cut();
    await shows(page, "a\nb");
    await shows(other, `${text} Last.`);

    await annotate("a scratch document is downloaded, and saved into the vault");
    const download = page.waitForEvent("download");
    await fromMenu(page, "Download");
    expect(readFileSync(await (await download).path(), "utf8")).toBe("\uFEFFa\r\nb");
    await page.keyboard.press("ControlOrMeta+s");
    await page.getByLabel("Path in the vault").fill("10_projects/demo/kept");
    await page.keyboard.press("Enter");
    await says(page, "#path", "10_projects/demo/kept.md");
    expect(box.read("10_projects/demo/kept.md")).toBe("\uFEFFa\r\nb");

    await annotate("a deleted note is saved again");
    const deletion = await agent.call("vault_delete", { project: "demo", path: "kept.md" });
    expect(deletion.isError, deletion.text).toBeFalsy();
    await says(page, "#save-state", "File deleted");
    await page.keyboard.press("ControlOrMeta+s");
    await press(page, "Save");
    await says(page, "#save-state", "Saved");
    expect(box.read("10_projects/demo/kept.md")).toBe("\uFEFFa\r\nb");
  });

  test("the person's choices arrive, and nothing interrupts a sentence", async ({ annotate }) => {
    const { box, agent, context, link } = await editorSession({
      files: { "plan.md": PLAN },
      env: { HIVE_EDITOR_AUTOSAVE_S: "3600" },
      browser: { permissions: ["clipboard-read", "clipboard-write"] },
    });
    const line = await intercept(context);
    const page = await context.newPage();
    await page.goto(await link("plan.md"));
    await shows(page, PLAN);

    await annotate("where typing and a save on disk touch the same words, the person picks");
    await caretAfter(page, "End.");
    await page.keyboard.press("ArrowLeft");
    await page.keyboard.insertText("ing");
    await expect.poll(async () => (await succeeds(agent, "read_document")).content).toContain("Ending.");
    writeFileSync(join(box.vault, "plan.md"), PLAN.replace("End", "Finish"));
    await expect.poll(() => page.locator(".card blockquote").allTextContents()).toEqual(["Ending", "Finish"]);
    await press(page, "Keep theirs");
    let text = PLAN.replace("End", "Finish");
    await shows(page, text);
    expect(await page.locator(".card").count()).toBe(0);

    await annotate("the note is copied as Markdown and as rich text");
    const copied = (type) =>
      page.evaluate(async (type) => (await (await navigator.clipboard.read())[0].getType(type)).text(), type);
    await fromMenu(page, "Copy as Markdown");
    await says(page, "#toasts p", "Copied as Markdown");
    expect(await copied("text/plain")).toBe(text);
    await fromMenu(page, "Copy as rich text");
    await says(page, "#toasts p", "Copied as rich text");
    expect(await copied("text/html")).toMatch(/<h2[^>]*>Risks<\/h2>/);

    await annotate("Send to AI reaches the chosen agent alone, though the line breaks under it");
    const second = await box.relay();
    await succeeds(second, "read_document");
    await says(page, "#agents", "test-host, test-host");
    await press(page, "Send to AI");
    await page.getByLabel("Assistant").selectOption({ index: 1 });
    line.losing = "ask";
    await press(page, "Send");
    await expect.poll(() => line.lost).toBe(1);
    line.losing = undefined;
    await line.cut();
    const sent = async (to) =>
      (await succeeds(to, "poll_context")).events.filter(({ event }) => event === "user_selection");
    await expect
      .poll(async () => [await sent(agent), await sent(second)])
      .toMatchObject([[], [{ data: { selected_text: "Finish." } }]]);
    await says(page, "#delivery", "✓ Delivered to test-host");

    await annotate("leaving a document that is gone, with nothing unsent, makes no copy of it");
    await fromMenu(page, "New scratch document");
    await says(page, "#path", "Scratch document");
    await page.keyboard.press("ControlOrMeta+p");
    for (let times = 0; times < 2; times++) await page.locator(".palette-delete").click();
    await page.waitForSelector(".palette-delete", { state: "detached" });
    await line.cut();
    await says(page, "#save-state", "Not saved");
    await page.getByRole("option", { name: "plan" }).click();
    await shows(page, text);
    await page.keyboard.press("ControlOrMeta+p");
    await page.getByRole("option", { name: "New scratch document" }).waitFor();
    expect(await page.locator(".palette-title").allTextContents()).toEqual(["plan", "New scratch document"]);
    await page.keyboard.press("Escape");

    await annotate("a confirmation waits for a pause in the typing");
    await caretAfter(page, "Finish.");
    await page.keyboard.type(" And");
    const rejected = agent.call("write_document", { content: "# Other" });
    await page.keyboard.type(" the sentence goes on.", { delay: 30 });
    await press(page, "Reject");
    await rejected;
    text += " And the sentence goes on.";
    await shows(page, text);
  });
});
