import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { editorSession, hasBrowser } from "../support/browser.ts";
import { caretAfter, fromMenu, press, quickOpen, says, shows, succeeds, textOf } from "../support/page.ts";

const LONG = Array.from({ length: 200 }, (_, index) => `Line ${index} leads to [[Oslo]]`).join("\n\n");
const OSLO = "# Oslo\n\n## Ferry\n\n- [ ] Book the ferry\n\n[[map.svg]] [[Route.canvas]]";
const files = {
  "Long.md": LONG,
  "Oslo.md": OSLO,
  "C# basics.md": "",
  "Meeting [draft].md": "",
  "map.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>',
  "Route.canvas": JSON.stringify({ nodes: [{ x: 0, y: 0, text: "Leave at dawn" }] }),
};

const inView = (locator) =>
  expect
    .poll(() =>
      locator.evaluateAll((all) =>
        all.map((one) => one.getBoundingClientRect()).some(({ top }) => top > 0 && top < innerHeight),
      ),
    )
    .toBe(true);

describe.skipIf(!hasBrowser)("getting about", { timeout: 120_000 }, () => {
  test("Back, Forward, a reload and a change of view return to the place", async ({ annotate }) => {
    const { box, open } = await editorSession({ files });
    const page = await open("Long.md");
    const lastLine = (pane) => page.locator(pane).getByText("Line 199 leads");
    await page.keyboard.press("ControlOrMeta+End");
    await page.keyboard.insertText(" today");
    const position = await page.locator("#position").textContent();
    const isBack = async () => {
      await says(page, "#path", "Long.md");
      await says(page, "#position", position);
      await inView(lastLine("#editor"));
    };

    await annotate("a link is followed, and Back returns with the note's undo history");
    await page
      .locator("#editor .md-link", { hasText: "Oslo" })
      .last()
      .click({ modifiers: ["ControlOrMeta"] });
    await shows(page, OSLO);
    await page.evaluate("history.back()");
    await isBack();
    await page.keyboard.press("ControlOrMeta+z");
    await expect.poll(() => box.read("Long.md")).toBe(LONG);
    await page.keyboard.press("ControlOrMeta+Shift+Z");
    await expect.poll(() => box.read("Long.md")).toBe(`${LONG} today`);
    await page.evaluate("history.forward()");
    await shows(page, OSLO);
    await page.evaluate("history.back()");
    await isBack();
    await page.reload();
    await isBack();

    await annotate("Read and Write show the same lines, and find counts in Read");
    await press(page, "Read");
    await inView(page.locator("#preview").getByText("Line 195 leads"));
    await press(page, "Write");
    await isBack();
    await press(page, "Read");
    await page.keyboard.press("ControlOrMeta+f");
    await page.keyboard.type("Line 10");
    await says(page, "#find-count", "11 matches");
    await page.keyboard.press("Enter");
    await says(page, "#find-count", "1 of 11");
    await inView(page.locator("#preview").getByText("Line 10 leads"));
    await page.keyboard.press("Escape");
    await press(page, "Split");

    await annotate("Enter after a typo creates nothing");
    await quickOpen(page, "Osloq");
    await says(page, ".palette-status", "No note has this name. Shift+Enter creates it.");
    await page.keyboard.press("Escape");
    expect(existsSync(join(box.vault, "Osloq.md"))).toBe(false);

    await annotate("a backlink opens its line, and Esc closes the outline in a narrow window");
    await quickOpen(page, "Oslo");
    await shows(page, OSLO);
    await press(page, "Outline and backlinks");
    await page.locator("#backlinks button", { hasText: "Line 50 leads" }).click();
    await says(page, "#position", "Ln 101, Col 1");
    await page.setViewportSize({ width: 420, height: 700 });
    await page.locator("html[data-view=editor]").waitFor();
    await page.keyboard.press("Escape");
    await page.locator("#side").waitFor({ state: "hidden" });
  });

  test("undo reaches every change, links complete and open, and a note is renamed and deleted", async ({
    annotate,
  }) => {
    // Without autosave, the rename meets links that are typed but not yet saved.
    const { box, agent, open } = await editorSession({ files, env: { HIVE_EDITOR_AUTOSAVE_S: "3600" } });
    const page = await open("Oslo.md");

    await annotate("undo reaches a ticked task and replace all");
    await page.locator("#preview input[type=checkbox]").click();
    await shows(page, OSLO.replace("[ ]", "[x]"));
    await page.keyboard.press("ControlOrMeta+z");
    await shows(page, OSLO);
    await page.keyboard.press("ControlOrMeta+f");
    await page.keyboard.type("ferry");
    await page.locator("#find input[name=replace]").pressSequentially("bus");
    await page.locator("#find button[name=replaceAll]").click();
    await shows(page, OSLO.replace(/ferry/gi, "bus"));
    await page.keyboard.press("ControlOrMeta+z");
    await shows(page, OSLO);
    await page.locator("#find button[name=close]").click();

    await annotate("a link to a picture or a canvas shows it");
    for (const [name, content] of [
      ["map.svg", "dialog img"],
      ["Route.canvas", "dialog li:has-text('Leave at dawn')"],
    ]) {
      await page.locator("#preview").getByText(name).click();
      await page.locator(content).waitFor();
      await press(page, "Close");
    }

    await annotate("History's present text follows an edit");
    await succeeds(agent, "snapshot", { label: "Draft" });
    await press(page, "History");
    await page.locator(".cm-merge-b").waitFor();
    await succeeds(agent, "replace_text", { search: "# Oslo", replace: "# Norway" });
    await says(page, ".cm-merge-b .cm-line", "# Norway");
    await press(page, "Close");

    await annotate("completion writes links that lead to their notes, and offers another note's headings");
    await quickOpen(page, "C# basics");
    await says(page, "#path", "C# basics.md");
    for (const [typed, option] of [
      ["[[C# b", "C# basics"],
      [" [[Meeting", "Meeting [draft]"],
      [" [[Oslo#F", "Ferry"],
    ]) {
      await page.keyboard.insertText(typed);
      await page.keyboard.press("Control+Space");
      await page.getByRole("option", { name: option }).click();
    }
    await expect.poll(() => textOf(page)).toContain("[[Oslo#Ferry]]");
    await page.locator("#preview").getByText("Meeting [draft]").click();
    await says(page, "#path", "Meeting [draft].md");
    await page.evaluate("history.back()");
    await says(page, "#path", "C# basics.md");
    await expect.poll(() => textOf(page)).toContain("[C# basics](C%23%20basics.md)");

    await annotate("a rename takes the links along, and a deletion says how many it breaks");
    await quickOpen(page, "Oslo");
    await caretAfter(page, "Norway");
    await fromMenu(page, "Rename or move…");
    await page.keyboard.type("Bergen\n");
    await says(page, "#path", "Bergen.md");
    expect(box.read("C# basics.md")).toContain("[[Bergen#Ferry]]");
    await fromMenu(page, "Delete…");
    await page.getByText("This breaks 201 links to it.").waitFor();
    await press(page, "Delete");
    await says(page, "#save-state", "File deleted");
    expect(existsSync(join(box.vault, "Bergen.md"))).toBe(false);
  });
});
