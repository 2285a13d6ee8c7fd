import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { editorSession, hasBrowser } from "../support/browser.ts";
import { caretAfter, intercept, press, quickOpen, says, shows, succeeds, textOf } from "../support/page.ts";

const GIFT = "A small\n\nLast";
const sides = (page) => page.locator(".card blockquote").allTextContents();

/** Sends the event that a paste or a drop of a file makes. */
const bring = (page, type, name, kind) =>
  page.locator("#editor .cm-content").evaluate(
    (content, [type, name, kind]) => {
      const data = new DataTransfer();
      data.items.add(new File([`bytes of ${name}`], name, { type: kind }));
      const { left, top } = content.querySelector(".cm-line").getBoundingClientRect();
      const event = Object.assign(new Event(type, { bubbles: true, cancelable: true }), {
        clipboardData: data,
        dataTransfer: data,
        x: left + 1,
        y: top + 5,
      });
      content.dispatchEvent(event);
    },
    [type, name, kind],
  );

describe.skipIf(!hasBrowser)("typed words", { timeout: 120_000 }, () => {
  test("a word that meets another change stays whole, and the person picks", async ({ annotate }) => {
    const { box, agent, context, link, daemon } = await editorSession({ files: { "gift.md": GIFT } });
    const line = await intercept(context);
    const page = await context.newPage();
    await page.goto(await link("gift.md"));
    await shows(page, GIFT);
    await succeeds(agent, "read_document");
    const overtype = async (length, word) => {
      await caretAfter(page, /^A /);
      for (let count = 0; count < length; count++) await page.keyboard.press("Shift+ArrowLeft");
      await page.keyboard.type(word);
    };

    await annotate("a save arrives while the first letters are still on their way");
    line.holding = true;
    await overtype(5, "ge");
    writeFileSync(join(box.vault, "gift.md"), GIFT.replace("small", "modest"));
    await page.locator(".card").waitFor();
    await page.keyboard.type("nerous");
    line.holding = false;
    await line.cut();
    await expect.poll(() => box.read("gift.md")).toBe("A generous modest\n\nLast");
    expect(await sides(page)).toEqual(["generous", "modest"]);

    await annotate("the choice spares what was written since, and undo takes it back");
    await page.keyboard.type("\nAnother paragraph");
    const both = await textOf(page);
    await press(page, "Keep theirs");
    await shows(page, "A modest\nAnother paragraph\n\nLast");
    await page.keyboard.press("ControlOrMeta+z");
    await shows(page, both);
    await page.keyboard.press("ControlOrMeta+Shift+Z");

    await annotate("an assistant appends in the middle of the last word");
    await page.keyboard.press("ControlOrMeta+End");
    line.holding = true;
    await page.keyboard.type(" wo");
    await succeeds(agent, "append", { text: "Appended" });
    await expect.poll(() => textOf(page)).toContain("Appended");
    await page.keyboard.type("rds");
    line.holding = false;
    await line.cut();
    const text = "A modest\nAnother paragraph\n\nLast words\nAppended";
    await expect.poll(() => box.read("gift.md")).toBe(text);

    await annotate("both change one word while the daemon is down");
    await agent.client.close();
    await daemon.stop("SIGKILL");
    await overtype(6, "lavish");
    writeFileSync(join(box.vault, "gift.md"), text.replace("modest", "tiny"));
    await box.serve();
    await expect.poll(() => sides(page)).toEqual(["lavish", "tiny"]);
    await press(page, "Keep mine");
    await expect.poll(() => box.read("gift.md")).toBe(text.replace("modest", "lavish"));
  });

  test("keys and pictures go where the person means them to", async ({ annotate }) => {
    const { box, agent, open } = await editorSession({ files: { "gift.md": GIFT } });
    const other = await open("gift.md");
    const page = await open("gift.md");
    await succeeds(agent, "read_document");

    await annotate("an assistant's edit is undone once, though undo is pressed in two tabs");
    await succeeds(agent, "replace_text", { search: "A small", replace: "Big" });
    for (const tab of [page, other]) await shows(tab, "Big\n\nLast");
    for (const tab of [page, other]) await tab.keyboard.press("ControlOrMeta+z");
    await other.keyboard.press("ControlOrMeta+End");
    await other.keyboard.type("!");
    for (const tab of [page, other]) await shows(tab, `${GIFT}!`);
    await other.close();

    await annotate("a replacement that came in mid-sentence is accepted just as it is shown");
    await caretAfter(page, "Last!");
    await page.keyboard.type(" And");
    const replaced = succeeds(agent, "write_document", { content: "New\n\nEnding" });
    await page.keyboard.type(" the sentence ends.", { delay: 30 });
    const proposed = async () => (await page.locator(".cm-merge-b .cm-line").allTextContents()).join("\n");
    await expect.poll(proposed).toContain("New");
    await says(page, "#save-state", "Saved");
    const shown = await proposed();
    await press(page, "Accept");
    await replaced;
    await shows(page, shown);

    await annotate("keys that follow the creation of a note at once are its first words");
    await quickOpen(page, "trips/Oslo", "Shift+Enter");
    await page.keyboard.type("First words");
    await shows(page, "First words");
    await press(page, "Read");
    await press(page, "Write");
    await page.keyboard.type(" go on");
    await expect.poll(() => box.read("trips/Oslo.md")).toBe("First words go on");

    await annotate("a pasted file replaces the selection only if it is a picture, and a dropped one is embedded too");
    await page.keyboard.press("ControlOrMeta+a");
    await bring(page, "paste", "report.pdf", "application/pdf");
    await page.locator("#toasts p", { hasText: "no picture" }).waitFor();
    await shows(page, "First words go on");
    await bring(page, "paste", "image.png", "image/png");
    await expect.poll(() => textOf(page)).toMatch(/^!\[\[Pasted image \d{14}\.png\]\]$/);
    const pasted = await textOf(page);
    expect(box.read(pasted.slice(3, -2))).toBe("bytes of image.png");
    await bring(page, "drop", "map.png", "image/png");
    await shows(page, `![[map.png]]${pasted}`);

    await annotate("bold leaves out a trailing space, and italics work inside Japanese");
    await page.keyboard.press("ControlOrMeta+a");
    await page.keyboard.insertText("word ");
    await page.keyboard.press("ControlOrMeta+a");
    await page.keyboard.press("ControlOrMeta+b");
    await page.keyboard.press("End");
    await page.keyboard.insertText("この設定を");
    for (const key of ["ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowLeft", "ControlOrMeta+i"])
      await page.keyboard.press(key);
    await shows(page, "**word** この*設定*を");
  });
});
