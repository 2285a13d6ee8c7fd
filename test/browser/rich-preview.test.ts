import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { chromiumPath, editorSession } from "../support/browser.ts";

const soon = (read) => expect.poll(read, { timeout: 30_000 });
const fence = (language, code) => `\`\`\`${language}\n${code}\n\`\`\`\n`;
const browserTest = (name, run) => test.skipIf(!chromiumPath)(name, { timeout: 180_000 }, run);

/** A page that records what it fetches, and each error or breach of its content policy. */
async function watchedPage(note, options) {
  const { box, context, open } = await editorSession({ ...options, browser: { colorScheme: "light" } });
  const requests = [];
  const faults = [];
  context.on("request", (request) => request.url().startsWith("data:") || requests.push(new URL(request.url())));
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  const page = await open(note);
  const preview = page.locator("#preview");
  return {
    box,
    page,
    preview,
    texts: (selector) => preview.locator(selector).allTextContents(),
    fetched: () => requests.map(({ pathname }) => pathname).filter((path) => !path.endsWith(".woff2")),
    async follow(name, path) {
      await preview.getByRole("link", { name, exact: true }).first().click();
      await soon(() => page.textContent("#path")).toBe(path);
    },
    expectNoFaults() {
      expect(faults).toEqual([]);
      expect(new Set(requests.map(({ origin }) => origin))).toEqual(new Set([new URL(page.url()).origin]));
    },
  };
}

browserTest("maths, code colours and diagrams each load when a note first needs them", async () => {
  const files = {
    "Plain.md": `[[Maths]] costs $5, or $10.\n\n${fence("", "plain")}`,
    "Maths.md":
      "[[Code]] $e^{i\\pi}$ $\\nonsense$ $\\href{https://example.invalid}{a}$\n\n$$\n\\ce{H2O}\n\n\\frac{a}{b}\n$$\n\n$$\n# x\n$$\n",
    "Code.md": `[[Diagrams]]\n\n${fence("JS", 'const a = "<b>";')}\n${fence("unheard-of", "const b")}`,
    "Diagrams.md": [
      fence("mermaid", "graph TD\nA -->"),
      fence("mermaid", 'graph LR\nHarbour --> B["<img src=/leak>"]'),
      fence("mermaid", "nonsense"),
    ].join("\n"),
  };
  const { page, preview, texts, fetched, follow, expectNoFaults } = await watchedPage("Plain.md", { files });
  await preview.getByText("costs $5, or $10.").waitFor();
  const atStart = fetched().length;
  expect(fetched().join()).not.toMatch(/math|colours|diagram/);

  await follow("Maths", "Maths.md");
  await soon(() => texts(".katex-display annotation")).toEqual([expect.stringContaining("\\frac{a}{b}")]);
  expect(await texts(".preview-problem")).toEqual([
    expect.stringContaining("\\nonsense"),
    expect.stringContaining("#"),
  ]);
  expect(await preview.locator("h1, a[href]").count()).toBe(0);
  const fonts = () =>
    page.evaluate(() => [...document.fonts].filter((f) => f.status === "loaded").map((f) => f.family));
  await soon(fonts).toContain("KaTeX_Math");
  expect(fetched().slice(atStart)).toEqual(["/math.js", "/math.css"]);

  await follow("Code", "Code.md");
  await soon(() => texts(".hljs-keyword")).toEqual(["const"]);
  expect(await texts(".hljs-string")).toEqual(['"<b>"']);
  expect(fetched().slice(atStart + 2)).toEqual(["/code-colours.js"]);

  await follow("Diagrams", "Diagrams.md");
  await soon(() => texts(".preview-problem")).toEqual([
    expect.stringContaining("line 2"),
    expect.stringContaining("no kind of diagram"),
  ]);
  const picture = preview.locator(".diagram img:visible");
  await soon(() => picture.evaluate((image) => image.complete && image.naturalWidth)).toBeGreaterThan(50);
  const light = await picture.getAttribute("src");
  expect(light).toContain("Harbour");
  await page.emulateMedia({ colorScheme: "dark" });
  await soon(() => picture.getAttribute("src")).not.toBe(light);
  expect(fetched().slice(atStart + 3)).toEqual(["/diagram-worker.js"]);
  expectNoFaults();
});

browserTest("a reader follows footnotes, and ticks tasks without moving a fold", async () => {
  const filler = Array.from({ length: 300 }, (_, n) => `## Part ${n}\n\nWords.\n`).join("\n");
  const note = `**「設定」**を開く[^far]\n\n> [!todo]- Open me\n> - [?] Ask\n> - [🔥] Burn\n\n> [!tip]+ Close me\n> Words\n\n${filler}\n[^far]: Far below\n`;
  const { box, page, preview, texts, expectNoFaults } = await watchedPage("Note.md", { files: { "Note.md": note } });
  await page.click("#view-preview");
  await soon(() => texts("strong")).toEqual(["「設定」"]);

  await preview.getByText("Open me").click();
  await preview.getByText("Close me").click();
  await preview.getByRole("checkbox", { name: "Ask" }).click();
  await preview.getByRole("checkbox", { name: "Burn" }).click();
  await soon(() => readFileSync(join(box.vault, "Note.md"), "utf8")).toBe(note.replace(/\[[?🔥]\]/gu, "[x]"));
  expect(await preview.locator("details").evaluateAll((all) => all.map(({ open }) => open))).toEqual([true, false]);

  const focusedOnScreen = () =>
    page.evaluate(() => {
      const { top, bottom } = document.activeElement.getBoundingClientRect();
      return top > 0 && bottom < innerHeight && document.activeElement.textContent;
    });
  await preview.getByRole("link", { name: "Footnote 1" }).click();
  await soon(focusedOnScreen).toContain("Far below");
  await preview.getByRole("link", { name: "Back from footnote 1" }).press("Enter");
  await soon(focusedOnScreen).toBe("[1]");
  expectNoFaults();
});

browserTest("embeds show notes, headings and blocks as they are now, and never a hidden note", async () => {
  const embeds = ["Trip#Packing", "Trip#^ferry", "Trip#Gone", "Ping", "Secret", "Nowhere", "#Own"];
  const files = {
    "Home.md": `${embeds.map((embed) => `![[${embed}]]\n\n`).join("")}- [ ] Own task\n\n# Own\n\nMine`,
    "trips/Trip.md":
      "\uFEFF# Trip\r\n\r\nThe ferry leaves. ^ferry\r\n\r\n## Packing\r\n\r\n- [ ] Socks $x$ [near](Near.md) ![](dot.svg)\r\n\r\n## Later\r\n",
    "trips/Near.md": "Near",
    "Near.md": "Not this one",
    "trips/dot.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>',
    "Ping.md": "---\nkey: unseen\n---\nping ![[Pong]]",
    "Pong.md": "pong ![[Ping]] ![[private/Secret]]",
    "private/Secret.md": "The combination",
  };
  const env = { HIVE_HIDDEN_PATHS: "private" };
  const { box, page, preview, texts, follow, expectNoFaults } = await watchedPage("Home.md", { files, env });
  await soon(() => texts(".preview-problem")).toEqual([
    "The note has no “Gone”.",
    "This embed would contain itself, so it is not shown.",
    "“private/Secret” was not found.",
    "“Secret” was not found.",
    "“Nowhere” was not found.",
  ]);
  expect(await texts(".embedded h2")).toEqual(["Packing"]);
  expect(await texts(".embedded > p")).toEqual(expect.arrayContaining(["The ferry leaves.", "Mine"]));
  expect(await preview.textContent()).not.toMatch(/combination|unseen|Later/);
  await preview.locator(".embedded .katex").waitFor();
  await soon(() => preview.locator(".embedded img").evaluate((image) => image.naturalWidth)).toBe(8);
  expect(await preview.getByRole("checkbox", { name: "Socks" }).isDisabled()).toBe(true);

  await page.locator(".cm-content").press("Control+End");
  await page.keyboard.type(" too");
  await soon(() => texts(".embedded > p")).toContain("Mine too");
  writeFileSync(join(box.vault, "trips/Trip.md"), files["trips/Trip.md"].replace("leaves", "is late"));
  await soon(() => texts(".embedded > p")).toContain("The ferry is late.");
  await follow("near", "trips/Near.md");
  expectNoFaults();
});

browserTest("bases show as tables of the notes that the tab may see", async () => {
  const base = `filters: file.hasTag("book")
views:
  - { type: table, name: Short, order: [file.name], filters: pages < 3 }
  - type: cards
    name: By author
    order: [file.name, pages, note]
    groupBy: { property: author, direction: ASC }
    summaries: { pages: Sum }
    filters: pages > 100
`;
  const book = (pages, more = "") => `---\ntags: [book]\npages: ${pages}\n${more}\n---\n`;
  const files = {
    ...Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`leaflets/Leaflet ${n}.md`, book(1)])),
    "shelf/Books.base": base,
    "shelf/Emma.md": book(400, 'author: "[[Austen]]"\nnote: <img src=/leak>'),
    "shelf/Ulysses.md": book(700, "author: Joyce"),
    "private/Diary.md": book(900, 'author: "[[Austen]]"'),
    "Austen.md": fence("base", "filters: author == this\nviews: [{ type: table, name: Hers, order: [file.name] }]"),
    "Home.md": `![[Books.base#By author]]\n\n![[Austen]]\n\n![[Books.base#Gone]]\n\n${fence("base", "views: [")}`,
  };
  const env = { HIVE_HIDDEN_PATHS: "private" };
  const { box, preview, texts, follow, expectNoFaults } = await watchedPage("Home.md", { files, env });
  const books = preview.locator(".base").first();
  const cells = () => books.locator("tbody :is(th, td), tfoot td").allTextContents();
  await soon(async () => (await cells()).join("|")).toBe(
    "author: Austen|Emma|400|<img src=/leak>|author: Joyce|Ulysses|700|||Sum 1100|",
  );
  await soon(() => texts(".embedded .base td")).toEqual(["Emma"]);
  await soon(() => texts(".preview-problem")).toEqual([
    expect.stringContaining("Gone"),
    expect.stringContaining("cannot be read as a base"),
  ]);

  writeFileSync(join(box.vault, "shelf/Ulysses.md"), book(730, "author: Joyce"));
  await soon(cells).toContain("Sum 1130");
  await books.getByRole("combobox").selectOption("Short");
  await books.getByText("50 of 60 files").waitFor();
  await books.getByRole("button", { name: "Show more" }).click();
  await soon(cells).toHaveLength(60);
  await follow("Emma", "shelf/Emma.md");
  expectNoFaults();
});
