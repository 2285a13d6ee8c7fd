import { eachLine, type Line } from "./each-line.ts";

const DELIMITER = /^---[ \t]*$/;
/** A Templater script writes nothing, so the header that follows it is the first thing in the note that it makes. */
const TEMPLATER_SCRIPT = /^\s*<%[-_]?\*/;

/** The two `---` lines of a header, whatever is between them. A BOM, blank lines and Templater scripts may come first. */
export function locateFrontmatter(text: string): { opening: Line; closing: Line } | undefined {
  let opening: Line | undefined;
  let inScript = false;
  for (const line of eachLine(text, text.startsWith("\uFEFF") ? 1 : 0)) {
    if (!opening && (inScript || TEMPLATER_SCRIPT.test(line.text))) {
      inScript = !line.text.includes("%>");
      if (!inScript && !line.text.trimEnd().endsWith("%>")) return undefined;
    } else if (DELIMITER.test(line.text)) {
      if (opening) return { opening, closing: line };
      opening = line;
    } else if (!opening && line.text.trim() !== "") return undefined;
  }
  return undefined;
}
