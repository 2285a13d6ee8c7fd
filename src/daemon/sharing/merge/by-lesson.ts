/** Merges the text below a lessons file's frontmatter. */
import { parseLessons } from "../../text/markdown/lessons.ts";
import { holds } from "./additions.ts";
import { changed, mergeByLine, rowsOf } from "./by-line.ts";
import { mergeByPiece, type Piece, type PieceRules } from "./by-piece.ts";

const LONE_TITLE = /^\s*# .*\n$/;

const RULES: PieceRules = {
  merge: mergeByLine,
  // Two people may give different lessons one title on one day. Each keeps its own.
  same(local, remote) {
    if (!local.startsWith("###")) return true;
    const unmarked = (text: string) => rowsOf(text).filter((row) => !row.text.startsWith("**Superseded:**"));
    const [ours, theirs] = [unmarked(local), unmarked(remote)];
    return holds(ours, theirs) || holds(theirs, ours);
  },
};

/** The text above the first lesson; then each lesson, and each stretch between two; then the last blank lines. */
function split(text: string): { intro: string; pieces: Piece[]; tail: string } {
  const cuts = [...new Set([...parseLessons(text).flatMap(({ start, end }) => [start, end]), text.length])];
  let tail = "";
  const [intro, ...pieces] = cuts.map((end, at) => {
    const stretch = text.slice(cuts[at - 1] ?? 0, end);
    const lead = tail;
    tail = rowsOf(stretch).at(-1)?.lead ?? "";
    return { name: stretch.split("\n", 1).join().trim(), lead, text: stretch.slice(0, stretch.length - tail.length) };
  });
  return { intro: intro?.text ?? "", pieces, tail };
}

/** Undefined on a conflict. */
export function mergeByLesson(base: string, local: string, remote: string): string | undefined {
  const [was, ours, theirs] = [split(base), split(local), split(remote)];
  // Each first capture generates a title, from the project's name as its caller typed it.
  const generated = base === "" && LONE_TITLE.test(ours.intro) && LONE_TITLE.test(theirs.intro);
  const intro = generated ? theirs.intro : mergeByLine(was.intro, ours.intro, theirs.intro);
  const pieces = mergeByPiece(was.pieces, ours.pieces, theirs.pieces, RULES);
  if (intro === undefined || !pieces) return undefined;
  return intro + pieces.map(({ lead, text }) => lead + text).join("") + changed(was.tail, ours.tail, theirs.tail);
}
