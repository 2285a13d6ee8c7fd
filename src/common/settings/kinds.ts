/** The kinds of value that a setting can take. Each parser throws a plain Error that says what it expected. */
import { isAbsolute, join, resolve } from "node:path";

export interface Kind<T> {
  /** What the value must look like, for error messages and the reference page. */
  expects: string;
  parse(raw: string, home: string): T;
}

export const text: Kind<string> = { expects: "text", parse: (raw) => raw };

export const path: Kind<string> = {
  expects: "a path",
  parse: (raw, home) => resolve(/^~([\\/]|$)/.test(raw) ? join(home, raw.slice(1)) : raw),
};

/** A folder comes back as an absolute path, which a hub's name never is. */
export const modelName: Kind<string> = {
  expects: "owner/name, an absolute path, or off",
  parse(raw, home) {
    if (/^(off|none|false|no|0)$/i.test(raw)) return "off";
    if (isAbsolute(raw) || /^~[\\/]/.test(raw)) return path.parse(raw, home);
    if (!/^\w[\w.-]*\/\w[\w.-]*$/.test(raw)) throw new Error("expected owner/name, an absolute path, or off");
    return raw;
  },
};

export const flag: Kind<boolean> = {
  expects: "true or false",
  parse(raw) {
    if (/^(1|t|true|yes|on)$/i.test(raw)) return true;
    if (/^(0|f|false|no|off|)$/i.test(raw)) return false;
    throw new Error("expected true or false");
  },
};

function bounded(noun: string, form: RegExp, min: number, max: number): Kind<number> {
  const expects = max === Number.POSITIVE_INFINITY ? `${noun}, at least ${min}` : `${noun} from ${min} to ${max}`;
  return {
    expects,
    parse(raw) {
      const value = Number(raw);
      if (!form.test(raw) || value < min || value > max) throw new Error(`expected ${expects}`);
      return value;
    },
  };
}

const DECIMAL = /^(?:\d*\.)?\d+$/;

export const integer = (min: number, max = Number.POSITIVE_INFINITY) => bounded("a whole number", /^\d+$/, min, max);
export const decimal = (min: number, max: number) => bounded("a number", DECIMAL, min, max);
export const seconds = (min: number, max: number) => bounded("seconds", DECIMAL, min, max);

export function choice<const T extends string>(values: readonly T[], synonyms: Record<string, T> = {}): Kind<T> {
  const expects = `one of ${values.join(", ")}`;
  return {
    expects,
    parse(raw) {
      const word = raw.toLowerCase();
      const value = values.find((candidate) => candidate === word || candidate === synonyms[word]);
      if (!value) throw new Error(`expected ${expects}`);
      return value;
    },
  };
}

export function listOf<T>(item: Kind<T>, noun: string): Kind<T[]> {
  return {
    expects: `${noun}, separated by commas`,
    parse: (raw, home) =>
      // A comma inside {a,b} belongs to a glob.
      (raw.match(/(?:\{[^{}]*\}|[^,])+/g) ?? [])
        .map((part) => part.trim())
        .filter(Boolean)
        .map((part) => item.parse(part, home)),
  };
}

export const hostLimit: Kind<{ host: string; bytes: number }> = {
  expects: "name=bytes",
  parse(raw, home) {
    const [, host, bytes] = /^([^=]+)=(.*)$/.exec(raw) ?? [];
    if (host === undefined || bytes === undefined) throw new Error("expected name=bytes");
    return { host: host.trim().toLowerCase(), bytes: integer(1024).parse(bytes.trim(), home) };
  },
};

export const profileName: Kind<string> = {
  expects: "up to 40 letters, digits, - or _",
  parse(raw) {
    if (!/^[\w-]{0,40}$/.test(raw)) throw new Error("expected up to 40 letters, digits, - or _");
    return raw.toLowerCase();
  },
};

export const keyPrefix: Kind<string> = {
  expects: "names joined by slashes",
  parse(raw) {
    if (raw !== "" && (raw.includes("\\") || raw.split("/").some((segment) => /^\.{0,2}$/.test(segment)))) {
      throw new Error("expected names joined by slashes, none of them empty, . or .., and no backslash");
    }
    return raw;
  },
};

export const httpUrl: Kind<string> = {
  expects: "an http or https URL",
  parse(raw) {
    if (raw === "") return "";
    const url = URL.canParse(raw) ? new URL(raw) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
      throw new Error("expected an http or https URL without user info, query or fragment");
    }
    return url.href.replace(/(?<!\/)\/+$/, "");
  },
};

export const scopeMap: Kind<ReadonlyMap<string, string>> = {
  expects: "a JSON object of scope names and folders",
  parse(raw) {
    const parsed: unknown = JSON.parse(raw);
    if (typeof parsed !== "object" || parsed === null || Array.isArray(parsed)) {
      throw new Error("expected a JSON object of scope names and folders");
    }
    const scopes = new Map<string, string>();
    for (const [name, given] of Object.entries(parsed)) {
      const parts = typeof given === "string" ? given.split(/[\\/]/).filter((part) => part && part !== ".") : [];
      if (parts.length === 0 || parts.includes("..") || isAbsolute(given) || /^[a-z]:/i.test(given)) {
        throw new Error(`the folder of scope "${name}" must be a relative path inside the vault`);
      }
      const folder = parts.join("/");
      if ([...scopes.values()].includes(folder)) throw new Error(`two scopes share the folder "${folder}"`);
      scopes.set(name, folder);
    }
    return scopes;
  },
};
