import { once } from "node:events";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { Metrics } from "../../../../src/daemon/tools/pipeline/metrics.ts";
import { Pipeline } from "../../../../src/daemon/tools/pipeline/pipeline.ts";
import { tempFolder } from "../../../support/files.ts";
import { hive, silent, testSettings } from "../../../support/parts.ts";
import { readable } from "../../../support/sandbox.ts";

const input = {
  path: z.string().default(""),
  max_lines: z.int().default(0),
  deep: z.boolean().default(false),
  tags: z.array(z.string()).default([]),
  mode: z.enum(["a", "b"]).default("a"),
};

function pipeline(run, env = {}) {
  const metrics = new Metrics(silent);
  const tool = {
    name: "probe",
    toolset: "vault",
    effect: "read",
    description: "",
    input,
    aliases: { identifier: "path" },
    run,
  };
  const catalog = new Pipeline([tool], { settings: testSettings(tempFolder(), env), metrics, log: silent });
  const call = async (args, { signal = new AbortController().signal, name = "probe", caller = {} } = {}) =>
    readable(await catalog.callTool({ name, arguments: args, caller: { name: "host", ...caller }, signal }));
  return { call, metrics };
}

describe("the pipeline", () => {
  it("repairs arguments that can mean only one thing", async () => {
    const { call } = pipeline((args) => JSON.stringify(args));
    const expected = { path: "2026", max_lines: 5, deep: true, tags: ["x", "y"], mode: "b" };
    const sloppy = [
      { identifier: 2026, maxLines: "5", deep: "True", tags: '["x","y"]', mode: "B" },
      { path: "", file_path: "2026", max_lines: 5, deep: 1, tags: "x, y", mode: "b" },
      JSON.stringify(expected),
    ];
    for (const args of sloppy) expect(JSON.parse((await call(args)).text)).toEqual(expected);
    expect(JSON.parse((await call({ path: null, max_lines: "", mode: "" })).text)).toMatchObject({
      path: "",
      max_lines: 0,
      mode: "a",
    });
  });

  it("refuses the rest in plain text, with the nearest name", async () => {
    const { call } = pipeline(() => "ran");
    expect(await call({ max_line: 1 })).toMatchObject({
      isError: true,
      text: expect.stringContaining("Did you mean max_lines"),
    });
    expect((await call({ max_lines: "many" })).text).toContain("'max_lines'");
    expect((await call({ path: "a", identifier: "b" })).text).toContain("two different values");
    expect((await call(JSON.parse('{"__proto__": 1, "constructor": 1}'))).code).toBe("INVALID_REQUEST");
    expect((await call({}, { name: "prob" })).text).toContain("Did you mean probe");
    expect((await call({}, { caller: { toolsets: ["notes"] } })).code).toBe("FORBIDDEN");
  });

  it("cuts a reply at its budget", async () => {
    const { call } = pipeline(() => "語語語\n".repeat(1000), { HIVE_MAX_REPLY_BYTES: "2000" });
    const { text } = await call({});
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2000);
    expect(text).toMatch(/語語語\n\[\.\.\. truncated, 826 more lines\]/);
  });

  it("turns a bug into an error result and counts it", async () => {
    const { call, metrics } = pipeline(() => null.length);
    expect((await call({})).code).toBe("INTERNAL_ERROR");
    expect(metrics.report()).toMatchObject({ total_calls: 1, tools: { probe: { calls: 1, errors: 1 } } });
  });

  it("answers at the deadline, and counts the late end as a ghost response", async () => {
    let finish;
    const stuck = new Promise((resolve) => {
      finish = resolve;
    });
    const { call, metrics } = pipeline(() => stuck, { HIVE_TOOL_TIMEOUT: "0.01" });
    expect(await call({})).toMatchObject({ code: "DEADLINE", text: expect.stringContaining("HIVE_TOOL_TIMEOUT") });
    finish("late");
    await expect
      .poll(() => metrics.report().ghost_responses)
      .toMatchObject({ total: 1, last_tool: "probe", by_source: { deadline: 1 } });
  });

  it("passes a cancellation to the handler, and counts it", async () => {
    const { call, metrics } = pipeline((_args, { signal }) => once(signal, "abort").then(() => "stopped"));
    const cancel = new AbortController();
    const result = call({}, { signal: cancel.signal });
    cancel.abort();
    await result;
    await expect.poll(() => metrics.report().ghost_responses.by_source).toEqual({ cancellation: 1 });
  });
});

describe("the tool list", () => {
  it("gives every parameter one plain type, and advertises no alias or commit default", async () => {
    const { parts, call } = await hive();
    const tools = parts().catalog.listTools(call.who);
    const check = (shape) => {
      expect(["string", "integer", "number", "boolean", "array", "object"]).toContain(shape.type);
      if (shape.type === "array") check(shape.items);
      if (shape.type === "object") Object.values(shape.properties).forEach(check);
    };
    for (const { inputSchema } of tools) check(inputSchema);
    expect(JSON.stringify(tools)).not.toMatch(/"(anyOf|oneOf|allOf|\$ref|identifier|old_string|subpath)":|:null/);
    expect(tools.find(({ name }) => name === "vault_write").inputSchema.properties.commit).not.toHaveProperty(
      "default",
    );
  });
});
