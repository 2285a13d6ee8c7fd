import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { referencePages } from "../scripts/reference.ts";

const pages = readdirSync("docs")
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const documents = ["README.md", "CONTRIBUTING.md", ...pages];

const withoutFences = (file) => readFileSync(file, "utf8").replace(/```.*?```/gs, "");

/** The anchors that GitHub gives to a page's headings. */
const anchorsOf = (file) =>
  [...withoutFences(file).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

it("the reference pages say what the code says (`npm run docs` rewrites them)", async () => {
  for (const [file, text] of Object.entries(await referencePages()))
    expect(readFileSync(file, "utf8"), file).toBe(text);
});

it("every link between pages leads to a file and a heading that exist", () => {
  const broken = [];
  for (const file of documents) {
    const prose = withoutFences(file).replace(/`[^`\n]*`/g, "");
    for (const [, link] of prose.matchAll(/\]\((?!https?:)([^)]+)/g)) {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(file), path) : file;
      if (!existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))) broken.push(`${file}: ${link}`);
    }
  }
  expect(broken).toEqual([]);
});

it("the README lists every page", () => {
  for (const file of pages) expect(readFileSync("README.md", "utf8")).toContain(`(${file})`);
});

it("every source file that a page names by its path exists", () => {
  const sources = ["src", "test", "bench", "scripts"].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((path) => `/${folder}/${path}`.replaceAll("\\", "/")),
  );
  const missing = documents.flatMap((file) =>
    [...readFileSync(file, "utf8").matchAll(/[\w/-]+\/[\w.-]+\.ts\b/g)]
      .filter(([path]) => !sources.some((source) => source.endsWith(`/${path}`)))
      .map(([path]) => `${file}: ${path}`),
  );
  expect(missing).toEqual([]);
});
