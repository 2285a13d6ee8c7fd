import { diffLines } from "../../text/diff/lines.ts";
import { fullEffort } from "../../text/diff/myers.ts";

/** Line endings make no difference. Where many thousands of lines change places, the counts are an upper bound. */
export function countLineChanges(before: string, after: string): { insertions: number; deletions: number } {
  const counts = { insertions: 0, deletions: 0 };
  for (const hunk of diffLines(bareLines(before), bareLines(after), fullEffort())) {
    counts.insertions += hunk.newEnd - hunk.newStart;
    counts.deletions += hunk.end - hunk.start;
  }
  return counts;
}

function bareLines(text: string): string[] {
  const lines = text.split("\n");
  if (lines.at(-1) === "") lines.pop();
  return lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
}
