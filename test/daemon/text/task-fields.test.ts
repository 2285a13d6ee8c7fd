import { expect, test } from "vitest";
import { fieldValue, inlineFields } from "../../../src/daemon/text/markdown/inline-fields.ts";
import { proseLines } from "../../../src/daemon/text/markdown/prose.ts";
import { readTask } from "../../../src/daemon/text/markdown/task-fields.ts";

const task = (text) => readTask([...proseLines(text)][0], "");
const fields = (text) => [...proseLines(text)].flatMap(inlineFields).map(({ key, value }) => [key, fieldValue(value)]);

test("a task reads the same in the Tasks plugin's form and in Dataview's", () => {
  const signs = task("- [ ] Pay rent #home ⏫ 🔁 every month 🛫 2026-01-01 📅\uFE0F 2026-01-05 ^rent");
  expect(signs).toMatchObject({ mark: " ", text: "Pay rent #home", tags: ["home"] });
  expect(Object.fromEntries(signs.fields)).toEqual({
    priority: "high",
    repeat: "every month",
    start: "2026-01-01",
    due: "2026-01-05",
  });
  const brackets =
    "> 1. [ ] Pay rent #home [priority:: high] [repeat:: every month] (start:: 2026-01-01) [Due:: [[2026-01-05]]]";
  expect(task(brackets)).toEqual(signs);
});

test("code, plain items and empty checkboxes give no task fields", () => {
  expect(task("- [x] Explain `📅 2026-01-05 #tag`")).toMatchObject({ mark: "x", fields: [], tags: [] });
  expect([task("- Pay 📅 2026-01-05"), task("- [ ] ")]).toEqual([undefined, undefined]);
});

test.each([
  ["**Rating**:: 7", [["Rating", 7]]],
  [
    "I felt [mood:: good] and (größe:: 1.5).",
    [
      ["mood", "good"],
      ["größe", 1.5],
    ],
  ],
  ['- with:: [[Ann]], "Bo, Jr"', [["with", ["[[Ann]]", "Bo, Jr"]]]],
  ["price:: 1,000", [["price", "1,000"]]],
  ["Use std::vector or f(std::string), and `a:: b`", []],
])("the inline fields of %s", (line, expected) => {
  expect(fields(line)).toEqual(expected);
});
