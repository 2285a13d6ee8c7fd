/** Regular expressions from users. They run on the main thread, so an engine that takes linear time runs them. */
import { RE2JS } from "re2js";
import { errorMessage, HiveError } from "../../../../common/errors.ts";

const FLAGS: Record<string, number> = { i: RE2JS.CASE_INSENSITIVE, m: RE2JS.MULTILINE, s: RE2JS.DOTALL };
const MAX_LENGTH = 200;
const MAX_PROGRAM_SIZE = 2000;

export class Pattern {
  readonly kind = "regexp";
  /** With its slashes and flags. */
  readonly source: string;
  /** What reading one character can cost at worst. */
  readonly size: number;
  private readonly compiled: RE2JS;
  private readonly global: boolean;

  constructor(body: string, flags: string) {
    this.source = `/${body}/${flags}`;
    this.global = flags.includes("g");
    try {
      if (body.length > MAX_LENGTH) throw new Error(`it has more than ${MAX_LENGTH} characters`);
      const bits = [...flags].reduce((sum, flag) => sum | (FLAGS[flag] ?? 0), 0);
      this.compiled = RE2JS.compile(RE2JS.translateRegExp(body), bits);
      this.size = this.compiled.programSize();
      if (this.size > MAX_PROGRAM_SIZE) throw new Error("it repeats too much");
    } catch (error) {
      const cure = "Look-ahead, look-behind and back-references work only in vault_search with use_regex.";
      throw new HiveError(
        "INVALID_REQUEST",
        `The pattern ${this.source.slice(0, 80)} cannot be used: ${errorMessage(error)}. ${cure}`,
      );
    }
  }

  test(text: string): boolean {
    return this.compiled.matcher(text).find();
  }

  /** Replaces every match with the flag `g`, and otherwise the first. `$1` and `$&` stand for what was matched. */
  replace(text: string, replacement: string, spend: (characters: number) => void): string {
    const matcher = this.compiled.matcher(text);
    const group = (mark: string, number: string) => {
      const index = number === "&" ? 0 : Number(number);
      const found = number === "$" ? "$" : index <= matcher.groupCount() ? (matcher.group(index) ?? "") : mark;
      spend(found.length);
      return found;
    };
    let result = "";
    let from = 0;
    while (matcher.find()) {
      // Each search may read to the end of the text.
      spend(replacement.length + text.length - from);
      result += text.slice(from, matcher.start()) + replacement.replace(/\$([1-9&$])/g, group);
      from = matcher.end();
      if (!this.global) break;
    }
    return result + text.slice(from);
  }

  split(text: string): string[] {
    return this.compiled.split(text, -1);
  }
}
