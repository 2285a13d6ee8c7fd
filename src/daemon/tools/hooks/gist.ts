/** The part of a prompt, or of a failed command's output, by which memories are looked up. Its secrets are masked. */
import { stripVTControlCharacters } from "node:util";
import { maskSecrets } from "../../../common/secrets.ts";
import { startOf } from "../../../common/wording.ts";

/** In characters. The sentence model reads no more of a query. */
const GIST_LENGTH = 600;

/** A line of a stack trace, in the forms of JavaScript, Java, C#, Python, Ruby, Go, Rust and gdb. */
const FRAME = /^\s+(?:at \S.*[:(]|File ".*", line \d|from \S+:\d|\S+\.go:\d|\d+: \S+::)|^#\d+\s+0x|^Traceback \(/;
const FAULT = /error|exception|fail|fatal|panic|denied|refused|cannot|can't|could not|not found|no such|unable|\bERR/i;

/** The distinct lines, without colours and stack frames. */
function linesOf(text: string): string[] {
  // Masking comes first, because a secret that was cut in half would no longer be recognized.
  const lines = maskSecrets(stripVTControlCharacters(text)).split(/[\r\n]+/);
  return [...new Set(lines.flatMap((line) => (FRAME.test(line) ? [] : line.trim() || [])))];
}

/** The lines that name a fault. One that ends in a colon brings the next with it. */
function faultsIn(lines: readonly string[]): string {
  const leadsOn = (line = "") => line.endsWith(":") && FAULT.test(line);
  return lines.filter((line, at) => FAULT.test(line) || leadsOn(lines[at - 1])).join("\n");
}

function endOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(-length).replace(/^\S{0,40}\s|^\p{Surrogate}/u, "");
}

/** A long prompt is mostly pasted: the person's own words stand at its start or its end, and its faults tell the rest. */
export function promptGist(prompt: string): string {
  const lines = linesOf(prompt);
  const text = lines.join("\n");
  if (text.length <= GIST_LENGTH) return text;
  const faults = startOf(faultsIn(lines.slice(1, -1)), GIST_LENGTH / 3);
  const share = Math.floor((GIST_LENGTH - faults.length) / 2) - 1;
  // Beside a fault, only the first and the last line are taken, since the lines around them are the paste.
  const [opening = "", ending = ""] = faults ? [lines[0], lines.at(-1)] : [text, text];
  return [startOf(opening, share), faults, endOf(ending, share)].filter(Boolean).join("\n");
}

/** Where no line names a fault, the end of the output is the likeliest to tell it. */
export function failureGist(output: string): string {
  const lines = linesOf(output);
  return startOf(faultsIn(lines), GIST_LENGTH) || endOf(lines.join("\n"), GIST_LENGTH);
}
