/** The built programs that a test compares. Pass one as `program` to a sandbox's `run`, `serve` or `relay`. */
import { join } from "node:path";
import { describe, inject, test } from "vitest";
import { CHECKOUT, PROGRAM } from "./build.ts";

export const PRESENT = join(CHECKOUT, PROGRAM);

/** Declares the tests in `define` once for each release, and gives it the path of that release's `hive.cjs`. */
export function describeReleases(title, define) {
  for (const { version, program, skipped, failure } of inject("releases")) {
    describe(`${title} ${version}`, () => {
      if (program) return define(program);
      if (skipped) process.stderr.write(`Skipping "${title} ${version}": ${skipped}\n`);
      test.skipIf(skipped)("the release is built", () => {
        throw new Error(`Release ${version} could not be built: ${failure}`);
      });
    });
  }
}
