import { describe, expect, test } from "vitest";
import { editorSession, hasBrowser } from "../support/browser.ts";
import { axeViolations, caretAfter, fromMenu, press, says, shows, succeeds } from "../support/page.ts";

const PLAN = "# Plan\n\nWe ship in spring.\n\nThe risk is low.\n\nAnn leads.\n\nSee [[Other]].";
const drawn = (page, selector) =>
  page.locator(`#editor ${selector}`).evaluateAll((all) => all.map((one) => one.dataset.text ?? one.textContent));

describe.skipIf(!hasBrowser)("reviewing an assistant's work", { timeout: 120_000 }, () => {
  test("suggestions and edits show in the text, and are decided by mouse or key", async ({ annotate }) => {
    const { box, agent, open } = await editorSession({ files: { "plan.md": PLAN } });
    const page = await open("plan.md");
    await succeeds(agent, "read_document");
    const suggest = (search, replace, reason) =>
      succeeds(agent, "replace_text", { search, replace, reason, suggest: true });

    await annotate("a suggestion shows struck and added words, its author and its reason, also after a reload");
    await suggest("spring", "summer", "<b>Later</b> is safer");
    await suggest("low", "high");
    await suggest("Ann", "Bob");
    await page.reload();
    await says(page, "#review-count", "3 suggestions to review");
    expect(await drawn(page, "del")).toEqual(["spring", "low", "Ann"]);
    expect(await drawn(page, "ins")).toEqual(["summer", "high", "Bob"]);
    expect(await drawn(page, ".review-label b")).toEqual(Array(3).fill("test-host"));
    expect(await drawn(page, ".review-reason")).toEqual(["<b>Later</b> is safer"]);
    await page.setViewportSize({ width: 320, height: 700 });
    const overflow = () => page.locator("#editor .cm-scroller").evaluate((one) => one.scrollWidth - one.clientWidth);
    await expect.poll(overflow).toBe(0);
    await page.setViewportSize({ width: 1280, height: 720 });

    await annotate("one is accepted by mouse, which undo takes back, and one rejected by key");
    await page.locator(".review-label").first().getByRole("button", { name: "Accept" }).click();
    await expect.poll(() => box.read("plan.md")).toBe(PLAN.replace("spring", "summer"));
    await page.keyboard.press("ControlOrMeta+z");
    await shows(page, PLAN);
    await page.keyboard.press("ControlOrMeta+Home");
    await page.keyboard.press("F8");
    await page.keyboard.press("Shift+Alt+Enter");
    await says(page, "#review-count", "1 suggestion to review");
    const { events } = await succeeds(agent, "poll_context");
    expect(events.filter(({ event }) => event.startsWith("suggestion"))).toMatchObject([
      { event: "suggestion_accepted", data: { new_text: "summer" } },
      { event: "suggestion_rejected", data: { new_text: "high" } },
    ]);

    await annotate("Accept all leaves a suggestion whose text has changed");
    await page.keyboard.press("F8");
    await page.keyboard.type("Jo");
    await expect.poll(() => drawn(page, ".review-changed")).toEqual(["text has changed since"]);
    await suggest("ship", "sail");
    await says(page, "#review-count", "2 suggestions to review");
    await press(page, "Accept all");
    let text = PLAN.replace("ship", "sail").replace("Ann", "JoAnn");
    await shows(page, text);
    await press(page, "Reject all");
    await page.locator("#reviews").waitFor({ state: "hidden" });

    await annotate("a vault_patch bears its author's name, shows what it removed, and can be undone or reverted");
    const patch = (find, replace) => agent.call("vault_patch", { path: "plan.md", find, replace });
    await patch("is low", "grows");
    await says(page, "#activity", "test-host edited line 5");
    await expect.poll(() => drawn(page, "del")).toEqual(["is low"]);
    await page.keyboard.press("ControlOrMeta+z");
    await expect.poll(() => box.read("plan.md")).toBe(text);
    await page.locator("#reviews").waitFor({ state: "hidden" });
    await patch("leads", "follows");
    await press(page, "Revert");
    await expect.poll(() => box.read("plan.md")).toBe(text);
    await patch("leads", "decides");
    await press(page, "Dismiss edits");
    await page.locator("#reviews").waitFor({ state: "hidden" });
    text = text.replace("leads", "decides");

    await annotate("with suggestions only, a vault_patch becomes one");
    await fromMenu(page, "Suggestions only");
    await says(page, "#mode", "Suggestions only");
    await patch("low", "small");
    await says(page, "#review-count", "1 suggestion to review");
    expect(box.read("plan.md")).toBe(text);
    await page.keyboard.press("ControlOrMeta+Alt+Enter");
    await expect.poll(() => box.read("plan.md")).toBe(text.replace("low", "small"));
  });

  test("a request to an assistant that leaves is offered back with its instruction", async () => {
    const { agent, open } = await editorSession({ files: { "plan.md": PLAN } });
    const page = await open("plan.md");
    await succeeds(agent, "read_document");
    await says(page, "#agents", "test-host");
    await press(page, "Send to AI");
    await page.getByLabel("Instruction").fill("Make it shorter");
    await page.keyboard.press("Enter");
    await says(page, "#delivery", "Waiting for test-host…");
    await agent.client.close();
    await says(page, ".card p", "test-host has left without taking your request.");
    await press(page, "Send again…");
    expect(await page.getByLabel("Instruction").inputValue()).toBe("Make it shorter");
  });

  test("axe finds nothing in the page, its questions or its dialogs, light or dark", async () => {
    const { agent, open } = await editorSession({ files: { "plan.md": PLAN, "Other.md": "Back to [[plan]]" } });
    const page = await open("plan.md");
    await succeeds(agent, "read_document");
    await succeeds(agent, "replace_text", { search: "spring", replace: "summer", suggest: true, reason: "Safer" });
    await succeeds(agent, "replace_text", { search: "low", replace: "high" });
    await succeeds(agent, "snapshot", { label: "Draft" });
    await press(page, "Outline and backlinks");
    await page.locator("#backlinks button").waitFor();
    await caretAfter(page, "Plan");
    const places = [
      ["ControlOrMeta+f", "#find input"],
      ["ControlOrMeta+p", ".palette-row"],
      ["ControlOrMeta+Shift+h", ".cm-merge-b"],
      ["ControlOrMeta+Enter", "dialog textarea"],
    ];
    const found = [];
    for (const theme of ["light", "dark"]) {
      await page.locator(`html[data-theme=${theme}]`).waitFor();
      for (const [keys, selector] of places) {
        await page.keyboard.press(keys);
        await page.locator(selector).first().waitFor();
        found.push(...(await axeViolations(page)).map((violation) => `${theme}, ${keys}: ${violation}`));
        await page.keyboard.press("Escape");
      }
      await press(page, "Switch light and dark");
    }
    expect(found).toEqual([]);
  });
});
