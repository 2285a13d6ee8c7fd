/** Jobs that add one line after another to a note, a document or a file of the notebook. */
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DOCUMENTS, OWN, SHARED } from "./ground.ts";
import type { Job, JobParts } from "./job.ts";
import type { Kind, Write } from "./model.ts";

/** A step that issues a line for the file at `path`, and counts it as acknowledged once `send` resolves. */
export function adding(
  { model, random }: JobParts,
  kind: Kind,
  path: (page: number) => string,
  send: (write: Write) => Promise<unknown>,
): Job["step"] {
  return async () => {
    const write = model.issue(kind, path(model.page), random.between(0, 8));
    await send(write);
    write.acknowledged = true;
  };
}

export async function noteJob(parts: JobParts, kind: "vault" | "shared"): Promise<Job> {
  const relay = await parts.connect();
  const send = ({ path, line }: Write) => relay.call("vault_write", { path, content: `${line}\n` });
  return { step: adding(parts, kind, (page) => `${kind === "vault" ? OWN : SHARED}/log-${page}.md`, send) };
}

export async function documentJob(parts: JobParts): Promise<Job> {
  const relay = await parts.connect();
  let open: string | undefined;
  async function send({ path, line }: Write) {
    if (path !== open) await relay.call("open_document", { source: path });
    open = path;
    return relay.call("append", { text: line });
  }
  return {
    async begin() {
      open = undefined;
    },
    step: adding(parts, "document", (page) => DOCUMENTS[page % DOCUMENTS.length] ?? "", send),
  };
}

export async function notebookJob(parts: JobParts, kind: "notebook" | "incoming"): Promise<Job> {
  const relay = await parts.connect();
  const { workspaces, hive } = parts.ground;
  const folder = join(workspaces, kind);
  function send({ path, line, word }: Write) {
    appendWhole(join(folder, path), line, join(hive.home, "draft"));
    return relay.call("notes_commit", { path: folder, message: word });
  }
  return {
    begin: () => relay.call("notes_pull", { path: folder }),
    step: adding(parts, kind, (page) => `${kind === "incoming" ? SHARED : "agents"}/${kind}-${page}.md`, send),
  };
}

/** By a rename, so that a full disk cannot make the client itself tear a file. */
function appendWhole(file: string, line: string, draft: string): void {
  try {
    writeFileSync(draft, `${existsSync(file) ? readFileSync(file, "utf8") : ""}${line}\n`);
    mkdirSync(dirname(file), { recursive: true });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
