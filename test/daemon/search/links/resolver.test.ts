import fc from "fast-check";
import { expect, test } from "vitest";
import { fileKey, LinkResolver } from "../../../../src/daemon/search/links/resolver.ts";

const scopes = new Map(Object.entries({ projects: "10_projects", meta: "00_meta" }));
const over = (paths) => new LinkResolver((key) => paths.filter((path) => fileKey(path) === key), scopes);
const wiki = (target) => ({ target, style: "wiki" });
const vault = over([
  ...[
    "Top.md",
    "a/Top.md",
    "a/b/Deep.md",
    "z/Deep.md",
    "a/pic.png",
    "a/v1.2.md",
    "a/LICENSE",
    "a/Case.md",
    "a/case.md",
  ],
  ...["00_meta/rules.md", "10_projects/long/docs/x.md", "10_projects/p/docs/x.md"],
]);

test.each([
  ["a/n.md", "top", "wiki", "Top.md"],
  ["a/n.md", "Top.md", "markdown", "a/Top.md"],
  ["a/n.md", "/Top.md", "markdown", "Top.md"],
  ["a/n.md", "Deep", "wiki", "a/b/Deep.md"],
  ["n.md", "Deep", "wiki", "z/Deep.md"],
  ["n.md", "B/deep", "wiki", "a/b/Deep.md"],
  ["z/n.md", "../a/./Top", "wiki", "a/Top.md"],
  ["n.md", "../Top", "wiki", undefined],
  ["n.md", "./Deep", "wiki", undefined],
  ["n.md", "PIC.png", "wiki", "a/pic.png"],
  ["n.md", "pic", "wiki", undefined],
  ["n.md", "v1.2", "wiki", "a/v1.2.md"],
  ["a/n.md", "LICENSE", "markdown", "a/LICENSE"],
  ["a/n.md", "case", "wiki", "a/case.md"],
  ["n.md", "_meta/rules", "wiki", "00_meta/rules.md"],
  ["n.md", "projects/long/docs/x", "wiki", "10_projects/long/docs/x.md"],
  ["10_projects/long/log/n.md", "docs/x", "wiki", "10_projects/long/docs/x.md"],
  ["a/n.md", "", "wiki", "a/n.md"],
])("from %s, %j as a %s link finds %s", (from, target, style, path) => {
  expect(vault.resolve(from, { target, style })).toBe(path);
});

test("a move changes only the resolver that it returns", () => {
  const moved = vault.afterMove(new Map([["z/Deep.md", "z/Shallow.md"]]));
  expect(moved.resolve("n.md", wiki("Deep"))).toBe("a/b/Deep.md");
  expect(moved.shortestTarget("n.md", "z/Shallow.md")).toBe("Shallow");
  expect(vault.shortestTarget("n.md", "a/b/Deep.md")).toBe("b/Deep");
});

test("the shortest target always finds its file", () => {
  const path = fc
    .tuple(
      fc.array(fc.constantFrom("a", "A", "b"), { maxLength: 3 }),
      fc.constantFrom("x.md", "X.md", "x.png", "x.png.md"),
    )
    .map(([folders, name]) => [...folders, name].join("/"));
  fc.assert(
    fc.property(fc.uniqueArray(path, { maxLength: 8 }), path, (paths, from) => {
      const resolver = over(paths);
      for (const to of paths) expect(resolver.resolve(from, wiki(resolver.shortestTarget(from, to)))).toBe(to);
    }),
    { seed: 1 },
  );
});
