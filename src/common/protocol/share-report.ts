/** A shared folder in words, the same in health, briefings and commands. */

import { counted } from "../wording.ts";
import type { ShareReport } from "./daemon.ts";

const CHANGES = {
  missing: "is missing",
  emptied: "is empty",
  earlier: "has an earlier text",
  other: "has another text",
};

/** As one word of a shell command, which no parser takes for a flag. */
function word(path: string): string {
  const plain = path.startsWith("-") ? `./${path}` : path;
  return /^[\p{L}\p{N}_./+-]+$/u.test(plain) ? plain : `'${plain.replaceAll("'", "'\\''")}'`;
}

export function firstOf(lines: readonly string[], most: number, noun: string): string[] {
  return lines.length > most ? [...lines.slice(0, most), `… and ${lines.length - most} more ${noun}`] : [...lines];
}

export function skippedLine({ path, reason, allowable }: ShareReport["skipped"][number]): string {
  const cure = allowable ? ` To send it anyway, the user runs \`hive share --allow ${word(path)}\`.` : "";
  return `Skipped ${path}: ${reason.replace(/\.$/, "")}.${cure}`;
}

/** The state, then what needs attention, the most urgent first. Each list is cut at `most`. */
export function shareLines(share: ShareReport, most: number): string[] {
  const { folder, state, files, pending, lastSync, problem, question, pause } = share;
  const facts = [
    state,
    files !== null && counted(files, "file"),
    pending && `${pending} to send`,
    state !== "in step" && lastSync && `last in step ${lastSync}`,
  ];
  const answers = `The user decides: \`hive share ${word(folder)} --resume restore\` takes the change back, and \`--resume accept\` lets it through. Either way every text stays in vault_history.`;
  const notes = pause?.notes.map(({ path, change }) => `${path} ${CHANGES[change]}`) ?? [];
  const copies = share.conflicts.map((path) => `Conflict copy ${path}: merge it into its note, then delete it.`);
  return [
    `${folder}: ${facts.filter(Boolean).join(", ")}`,
    ...(problem && problem !== question ? [problem] : []),
    ...(question ? [question, answers, ...firstOf(notes, most, "notes")] : []),
    ...firstOf(copies, most, "conflict copies"),
    ...firstOf(share.skipped.map(skippedLine), most, "skipped files"),
  ].map((line) => line.replace(/\p{Cc}+/gu, " "));
}

/** The same as a list in Markdown. */
export function shareItems(share: ShareReport, most: number): string[] {
  return shareLines(share, most).map((line, index) => `${index === 0 ? "" : "  "}- ${line}`);
}
