import { expect, test } from "vitest";
import { formatMeta, noteProperties } from "../../../../src/daemon/text/frontmatter/properties.ts";
import { readFrontmatter } from "../../../../src/daemon/text/frontmatter/read.ts";

const of = (text) => noteProperties(text, readFrontmatter(text, 10_000));

test.each(["tags: a, b", "tags: a b", "Tags: [a, '#b', A]", "tag:\r\n- a\r\n- b\r\n-", "tags: a\n---\n#b"])(
  "the tags of %j are a and b",
  (header) => expect(of(`---\n${header}\n---\n`).tags).toEqual(["a", "b"]),
);

test("body tags count outside code, comments, links and numbers", () => {
  const body = [
    "# Title #one",
    "#two/nested, #日本語 (see #with-dash_1.) #123 x#no https://a.b/#no \\#no",
    "`a #no` %% #no %% [[Note #no]] <p style='color: #fff'> <!-- #no",
    "#no --> #last",
    "> ```css",
    "> #no {}",
    "> ```",
    "",
    "    #no indented code",
    "- item",
    "",
    "    #listed",
  ];
  expect(of(body.join("\r\n")).tags).toEqual(["one", "two/nested", "日本語", "with-dash_1", "last", "listed"]);
});

test("a template with placeholders is still a note", () => {
  expect(of("---\ntype: daily\ncreated: {{date}}\ntags: [log]\n---\n")).toMatchObject({
    type: "daily",
    created: "",
    tags: ["log"],
  });
});

test("keys count in any letter case, and the later update wins", () => {
  const header = "Status: Active\nupdated: 2024-01-01\nLast_Updated: 2024-05-01\nAliases: ['Doe, Jane', 42]";
  expect(of(`---\n${header}\n---\n`)).toMatchObject({
    status: "Active",
    updated: "2024-05-01",
    aliases: ["Doe, Jane", "42"],
  });
});

test("the metadata line lists type, status, tags and date", () => {
  expect(formatMeta(of("---\ntype: adr\nstatus: done\ntags: [a, b]\ncreated: 2024-01-02\n---\n"))).toBe(
    "type=adr, status=done, tags=[a, b], created=2024-01-02",
  );
  expect(formatMeta(of("Text"))).toBe("type=, status=, tags=[none], created=");
});

test("a terminal's colour code is no part of a tag", () => {
  expect(noteProperties("\x1b[31mSee #field\x1b[0m", undefined).tags).toEqual(["field"]);
});
