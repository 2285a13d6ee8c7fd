import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { policyDocument } from "../../../src/client/commands/iam-policy.ts";

const resources = (prefix) => policyDocument("b", prefix).Statement.flatMap(({ Resource }) => Resource);

test("the policy reaches only the notebook's objects, and cannot delete the manifest", () => {
  const top = "arn:aws:s3:::b";
  expect(resources("a/n")).toEqual([`${top}/a/n/current`, `${top}/a/n/packs/*`, `${top}/a/n/probe/*`, top]);
  expect(resources("")[0]).toBe(`${top}/current`);
  expect(policyDocument("b", "").Statement[0].Action).toEqual(["s3:GetObject", "s3:PutObject"]);
});

test("a wildcard in the prefix stays text", () => {
  expect(resources("a*?$")[0]).toBe(`arn:aws:s3:::b/a\${*}\${?}\${$}/current`);
});

test("with no bucket there is no policy", () => {
  expect(() => policyDocument("", "notes")).toThrow(/--bucket/);
});

test("the Terraform module grants the same actions", () => {
  const module = readFileSync(new URL("../../../deploy/terraform/main.tf", import.meta.url), "utf8");
  const granted = [...module.matchAll(/Action += (\[.*\])/g)].map(([, list]) => JSON.parse(list));
  expect(granted).toEqual(policyDocument("b", "n").Statement.map(({ Action }) => Action));
});
