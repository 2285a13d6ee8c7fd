import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { canvas } from "../../../bench/fuzz/targets/canvas.ts";
import { pdfOf } from "../../../bench/harness/pdf.ts";
import { Random } from "../../../bench/harness/random.ts";
import { hive } from "../../support/parts.ts";

const PAPER = pdfOf(["Bees dance.\n--- page 9 ---", "", "The queen lays eggs in hexa-\ngonal cells.", "養蜂の記録"]);
const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const BOARD = JSON.stringify({
  nodes: [
    { id: "b", type: "file", file: "Notes/Plan.md", x: 0, y: 900, width: 9, height: 9 },
    { id: "a", type: "text", text: "Harvest honey\n[[Gone]]", x: 10, y: 10, width: 9, height: 9 },
    { id: "g", type: "group", label: "Summer", x: 0, y: 0, width: 99, height: 99 },
  ],
  edges: [{ id: "e", fromNode: "a", toNode: "b", label: "then" }],
});

async function vault(files, env = {}) {
  const box = await hive({ files, env });
  const text = async (tool, args) => (await box.call(tool, args)).text;
  await expect.poll(() => text("vault_health", {}), { timeout: 50_000, interval: 100 }).not.toContain("pdfs_waiting");
  return { ...box, text };
}

test("a PDF is searched and read by page, follows its file, and is no note", async () => {
  const box = await vault({ "Papers/Hive.PDF": PAPER, "Secret/x.pdf": pdfOf(["A hexagonal secret."]), "a.md": "a" });
  const guest = box.as("guest", { rules: { hiddenPaths: ["Secret"] } });
  const found = (await guest("vault_search", { query: "hexagonal dance" })).text;
  expect(found).toMatch(/Hive.PDF.*\n {2}- page 1: Bees dance.\n {2}- page 3: The queen lays eggs in hexagonal/);
  expect(found).not.toContain("Secret");
  expect((await guest("vault_query", { path: "Secret/x.pdf" })).text).toContain("not found");
  expect(await box.text("vault_search", { query: "qu.en", use_regex: true })).toContain("- page 3: The queen");
  expect(await box.text("vault_search", { query: "養蜂" })).toContain("- page 4: 養蜂の記録");
  expect(await box.text("vault_ask", { question: "What does the queen lay?" })).toContain("page 3\n> The queen");
  expect(await box.text("vault_query", { path: "Hive.pdf", heading: "pages 1-2" })).toContain(
    "--- page 1 ---\nBees dance.\n --- page 9 ---\n--- page 2 ---\n[no text]\n",
  );
  expect(await box.text("vault_query", { path: "[[Hive.pdf#page=4]]" })).toMatch(/^--- page 4 ---\n養蜂/);
  expect(await box.text("vault_query", { path: "Hive.pdf", heading: "page 9" })).toContain("It has 4 pages");
  expect(await box.text("vault_health", {})).toContain("- notes: 1\n");

  writeFileSync(join(box.vault, "Papers/Hive.PDF"), pdfOf(["Wasps instead."]));
  rmSync(join(box.vault, "Secret/x.pdf"));
  expect(await box.text("vault_query", { path: "Papers/Hive.PDF" })).toContain("Wasps instead.");
  await expect.poll(() => box.text("vault_search", { query: "wasps" })).toContain("- page 1: Wasps");
  await expect.poll(() => box.text("vault_search", { query: "hexagonal" })).toContain("No matches");
});

test("a PDF that gives no text is listed with the reason, and is found by its name", async () => {
  const reasons = {
    "Scan.pdf": [pdfOf([""]), "it is scanned"],
    "Locked.pdf": [pdfOf(["Text"], { locked: true }), "it is locked"],
    "Cut.pdf": [PAPER.subarray(0, 60), "it is broken"],
    "Long.pdf": [PAPER, "it has more than 3 pages (HIVE_MAX_PDF_PAGES)"],
    "Large.pdf": [Buffer.alloc(5001), "it is larger than 5000 bytes (HIVE_MAX_PDF_BYTES)"],
  };
  const files = Object.fromEntries(Object.entries(reasons).map(([path, [bytes]]) => [path, bytes]));
  const { text } = await vault(files, { HIVE_MAX_PDF_PAGES: "3", HIVE_MAX_PDF_BYTES: "5000" });
  const health = await text("vault_health", {});
  for (const [path, [, reason]] of Object.entries(reasons)) {
    expect(health).toContain(`${path}: ${reason}`);
    expect(await text("vault_query", { path })).toContain(`${path} cannot be read: ${reason}`);
  }
  expect(await text("vault_query", { path: "Scan.pdf" })).toContain("A copy that went through OCR can be read.");
  expect(await text("vault_search", { query: "locked" })).toMatch(/Locked.pdf.*not read: it is locked/);
});

test("a PDF past its deadline is given up, and notes are found all the same", async () => {
  const files = { "Slow.pdf": pdfOf(Array(2000).fill("A line.\n".repeat(50))), "a.md": "Clover" };
  const { text } = await vault(files, { HIVE_PDF_TIMEOUT_S: "0.01" });
  expect(await text("vault_health", {})).toContain("Slow.pdf: reading it takes over 0.01 s (HIVE_PDF_TIMEOUT_S)");
  expect(await text("vault_search", { query: "clover" })).toContain("a.md");
});

test("a canvas is searched and read by card, and its links count", async () => {
  const { text, call } = await vault({ "Board.canvas": `\uFEFF${BOARD}`, "Notes/Plan.md": "x", "Bad.canvas": "{" });
  expect(await text("vault_search", { query: "honey" })).toMatch(/Board.canvas.*\n {2}- card a: Harvest honey/);
  expect(await text("vault_search", { query: "line:honey" })).toContain("- card a: Harvest honey");
  const card = "--- card a ---\nHarvest honey\n[[Gone]]\n(in Summer)\n→ card b: then\n";
  expect(await text("vault_query", { path: "Board.canvas", heading: "card a" })).toContain(card);
  const whole = await call("vault_query", { path: "Board.canvas" });
  expect(whole.content.map(({ text }) => text)).toEqual([
    BOARD,
    expect.stringContaining("version"),
    expect.stringContaining(card),
  ]);
  const linked = await call("vault_query", { path: "Plan", include_links: true });
  expect(linked.content[2].text).toContain("Backlinks (1)\n- Board.canvas");
  const health = await text("vault_health", { checks: ["links"] });
  expect(health).toMatch(/Board.canvas.*Broken link \[\[Gone\]\]/);
  expect(health).toMatch(/Bad.canvas.*no JSON object/);
});

test("a picture comes as image content of its true type, within the limit", async () => {
  const files = { "a.jpg": PNG, "b.png": PNG, "big.png": Buffer.concat([PNG, PNG]), "text.png": "no picture" };
  const { parts, call, text } = await vault(files, { HIVE_MAX_PICTURE_BYTES: "20" });
  const request = { name: "vault_query", caller: call.who, signal: new AbortController().signal };
  const { content } = await parts().catalog.callTool({ ...request, arguments: { paths: ["a.jpg", "b.png"] } });
  expect(content).toEqual([
    { type: "text", text: expect.stringContaining("Picture 1: a.jpg") },
    { type: "text", text: expect.stringContaining("Read it alone.") },
    { type: "image", mimeType: "image/png", data: PNG.toString("base64") },
  ]);
  expect(await text("vault_query", { path: "big.png" })).toContain("HIVE_MAX_PICTURE_BYTES");
  expect(await text("vault_query", { path: "text.png" })).toContain("only PNG, JPEG, GIF and WebP");
});

test("a generated canvas gives cards that are cited rightly, or a refusal", () => {
  const random = new Random(1);
  for (let run = 0; run < 500; run++) {
    const input = canvas.generate(random, 1000);
    expect(() => canvas.check(input, random), input).not.toThrow();
  }
});
