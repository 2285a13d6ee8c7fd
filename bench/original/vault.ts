/** The vault that both programs get a copy of, and what a call changed in it. */
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { listNotes } from "../harness/vaults.ts";

export const TODAY = new Date().toLocaleDateString("sv");

export function note(id: string, type: string, body: string, more = `status: active\ncreated: "${TODAY}"`): string {
  return `---\nid: ${id}\ntype: ${type}\n${more}\n---\n\n${body}\n`;
}

const LESSONS = `# Lessons

### [2026-01-05] Retry with jitter
**Context:** Deploying the gateway
**Problem:** All clients reconnected at once after a timeout
**Solution:** Add a random delay to each retry
**Tags:** \`#network\` \`#retry\`

### [2026-02-11] Close the pool in tests
**Context:** The suite
**Problem:** The run hung until its timeout
**Solution:** Close the database pool after the last test`;

const NOTES = {
  "00_meta/patterns/naming.md": note("naming", "pattern", "# Naming\n\nName a queue after what it holds."),
  "10_projects/api/00-context.md": note(
    "api",
    "project",
    "# API\n\nThe gateway keeps sessions in Postgres. See [[adr-001]] and [[nowhere]].",
    `status: active\ntags: [backend, sql]\ncreated: "${TODAY}"`,
  ),
  "10_projects/api/10-roadmap.md": note("api-roadmap", "roadmap", "# Roadmap\n\n- Rate limits"),
  "10_projects/api/11-tasks.md": note("api-tasks", "tasks", "# Tasks\n\n- [ ] Rotate the keys\n- [x] Add a probe"),
  "10_projects/api/90-lessons.md": note("api-lessons", "lesson", LESSONS),
  "10_projects/api/adr/adr-001.md": note(
    "adr-001",
    "adr",
    "# Use Postgres\n\nWe chose Postgres for its transactions.\nsame\nsame",
    'status: accepted\ntags: [sql]\ncreated: "2020-01-01"',
  ),
  "10_projects/api/long.md": note("long", "note", Array.from({ length: 80 }, (_, n) => `Line ${n}`).join("\n")),
  "10_projects/api/old.md": note("old", "note", "# Old\n\nA cache.", 'status: active\ncreated: "2020-01-01"'),
  "10_projects/api/plain.md": "No header here.  \nCafé au lait.\n",
  "10_projects/web/00-context.md": note("web", "project", "# Web\n\nThe page calls the gateway."),
  "50_work/clients/acme/00-context.md": note("acme", "project", "# Acme\n\nInvoices go out monthly."),
};

export function fillVault(vault: string): void {
  for (const [path, text] of Object.entries(NOTES)) {
    mkdirSync(dirname(join(vault, path)), { recursive: true });
    writeFileSync(join(vault, path), text);
  }
}

export function readNotes(vault: string): Map<string, string> {
  return new Map(listNotes(vault).map((file) => [relative(vault, file), readFileSync(file, "utf8")]));
}

/** For each note that differs: what was appended to it, or else its whole new text. */
export function changesSince(before: Map<string, string>, vault: string): string {
  const after = readNotes(vault);
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .map((path) => {
      const [old, text] = [before.get(path), after.get(path)];
      if (text === undefined) return `${path} deleted`;
      return old && text.startsWith(old)
        ? `${path} += ${JSON.stringify(text.slice(old.length))}`
        : `${path} = ${JSON.stringify(text)}`;
    })
    .join("\n");
}

export function lastSubject(vault: string): string {
  return execFileSync("git", ["log", "-1", "--format=%s"], { cwd: vault, encoding: "utf8" }).trim();
}
