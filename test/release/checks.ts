/** What the tests of this folder expect of any program, whatever its wording. */
import { expect } from "vitest";

/** A host behind `program`'s relay. Its `ok` and `json` call a tool that must succeed. */
export async function host(box, program, options = {}) {
  const relay = await box.relay({ program, ...options });
  async function ok(tool, args = {}) {
    const reply = await relay.call(tool, args);
    expect(reply.isError, `${tool}: ${reply.text}`).toBeFalsy();
    return reply;
  }
  return { ...relay, ok, json: async (tool, args = {}) => JSON.parse((await ok(tool, args)).text) };
}

/** Runs a command that must succeed, and returns what it printed. */
export async function printed(box, program, args, options = {}) {
  const { code, stdout, stderr } = await box.run(args, { program, ...options });
  expect(code, `hive ${args.join(" ")}: ${stderr}${stdout}`).toBe(0);
  return stdout;
}

/** The entries of `released` that `present` lacks. A failure then names exactly what went missing. */
export function expectKept(released, present) {
  expect(released).not.toEqual([]);
  expect(released.filter((entry) => !present.includes(entry))).toEqual([]);
}

export const lesson = (title) => ({
  project: "api",
  title,
  context: `Context of ${title}`,
  problem: `Problem of ${title}`,
  solution: `Solution of ${title}`,
});
