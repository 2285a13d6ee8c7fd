/** A tool's parameters: the schema that hosts see, and the repair and validation of what they send. */
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { isFields } from "../../../common/json.ts";
import { didYouMean } from "../../text/matching/did-you-mean.ts";
import type { Tool } from "../tool.ts";

export interface Shape {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  items?: Shape;
  properties?: Record<string, Shape>;
  additionalProperties?: unknown;
  required?: string[];
}

type Fields = Record<string, unknown>;

/** Names that assistants guess. One applies where the tool has the parameter that it stands for. */
const GUESSED_NAMES: Record<string, string> = {
  file: "path",
  file_path: "path",
  filepath: "path",
  filename: "path",
  note: "path",
  project_name: "project",
  q: "query",
  body: "content",
  text: "content",
  old_string: "find",
  old_text: "find",
  old_str: "find",
  new_string: "replace",
  new_text: "replace",
  new_str: "replace",
};

function parsedJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Leaves out what costs a host's context and tells a model nothing. */
function advertise(input: z.ZodRawShape): Shape {
  const schema = z.toJSONSchema(z.object(input), { io: "input" });
  const needless = (key: string, value: unknown) =>
    key === "$schema" ||
    (key === "minLength" && value === 1) ||
    (key === "default" && (value === "" || (Array.isArray(value) && value.length === 0))) ||
    (typeof value === "number" && Math.abs(value) === Number.MAX_SAFE_INTEGER);
  return JSON.parse(JSON.stringify(schema, (key, value) => (needless(key, value) ? undefined : value)));
}

/** Converts a value that has only one possible meaning in the wanted type. Anything else is left for validation. */
function repairValue(value: unknown, shape: Shape, name: string): unknown {
  const word = typeof value === "string" ? value.trim().toLowerCase() : value;
  switch (shape.type) {
    case "string":
      if (shape.enum) return shape.enum.includes(word) ? word : value;
      return typeof value === "number" || typeof value === "boolean" ? String(value) : value;
    case "integer":
    case "number":
      return typeof word === "string" && /^-?\d+(\.\d+)?$/.test(word) ? Number(word) : value;
    case "boolean":
      if (word === "true" || word === "1" || word === 1) return true;
      return word === "false" || word === "0" || word === 0 ? false : value;
    case "array": {
      let list = typeof value === "string" && /^\s*[[{]/.test(value) ? parsedJson(value) : value;
      if (typeof list === "string") list = list.split(",").map((item) => item.trim());
      return [list].flat().map((item) => repairValue(item, shape.items ?? {}, name));
    }
    case "object": {
      const fields = typeof value === "string" ? parsedJson(value) : value;
      // The keys of an open object are the user's own.
      if (shape.additionalProperties) return fields;
      return isFields(fields) && shape.properties ? repairFields(fields, shape.properties, {}, name) : fields;
    }
    default:
      return value;
  }
}

function repairFields(
  given: Fields,
  shapes: Record<string, Shape>,
  aliases: Record<string, string>,
  owner: string,
): Fields {
  const repaired: Fields = {};
  const own = (table: Record<string, string>, key: string) => (Object.hasOwn(table, key) ? table[key] : undefined);
  for (const [typed, value] of Object.entries(given)) {
    const snake = typed
      .replace(/([a-z\d])([A-Z])/g, "$1_$2")
      .replaceAll("-", "_")
      .toLowerCase();
    const name = [snake, own(aliases, snake), own(GUESSED_NAMES, snake)].find(
      (key) => key && Object.hasOwn(shapes, key),
    );
    const shape = name && shapes[name];
    if (!name || !shape) {
      const known = Object.keys(shapes);
      const takes = known.length > 0 ? `It takes ${known.join(", ")}.` : "It takes none.";
      throw new HiveError(
        "INVALID_REQUEST",
        `${owner} has no argument '${typed}'.${didYouMean(snake, known)} ${takes}`,
      );
    }
    if (value === null || (value === "" && (shape.type !== "string" || shape.enum))) continue;
    const fixed = repairValue(value, shape, name);
    const earlier = repaired[name];
    const unset = (candidate: unknown) => candidate === undefined || candidate === (shape.default ?? "");
    if (unset(earlier)) repaired[name] = fixed;
    else if (!unset(fixed) && fixed !== earlier) {
      throw new HiveError(
        "INVALID_REQUEST",
        `${owner} got two different values for '${name}', one as '${typed}'. Send one.`,
      );
    }
  }
  return repaired;
}

export class Parameters {
  readonly schema: Shape;
  private readonly tool: Tool;
  private readonly validator: z.ZodObject;

  constructor(tool: Tool) {
    this.tool = tool;
    this.schema = advertise(tool.input);
    this.validator = z.object(tool.input);
  }

  parse(sent: unknown): Fields {
    const { name, aliases = {} } = this.tool;
    const fields = typeof sent === "string" ? parsedJson(sent) : (sent ?? {});
    if (!isFields(fields)) throw new HiveError("INVALID_REQUEST", `The arguments of ${name} must be an object.`);
    const repaired = repairFields(fields, this.schema.properties ?? {}, aliases, name);
    const result = this.validator.safeParse(repaired, {
      error: (issue) => (issue.input === undefined ? "is required" : undefined),
    });
    if (result.success) return result.data;
    const problems = result.error.issues.slice(0, 5).map((issue) => `'${issue.path.join(".")}': ${issue.message}`);
    throw new HiveError("INVALID_REQUEST", `Bad arguments for ${name}. ${problems.join("; ")}.`);
  }

  /** Parsed arguments in one spelling, without defaults, so that a parameter added later does not change it. */
  canonical(args: Fields): string {
    const entries = Object.entries(args).filter(([name, value]) => {
      const empty = value === "" || value === undefined || (Array.isArray(value) && value.length === 0);
      return !empty && value !== this.schema.properties?.[name]?.default;
    });
    return JSON.stringify(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  }
}
