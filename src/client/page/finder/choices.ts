/** What the palette offers for a query. */
import type { DocumentInfo } from "../../../common/protocol/editor.ts";
import type { PageContext } from "../context.ts";

export interface Choice {
  title: string;
  detail: string;
  excerpt?: string;
  line?: number;
  /** Choosing it creates a note, so it is never selected by default. */
  creates?: boolean;
  open(): Promise<DocumentInfo>;
  remove?(): Promise<unknown>;
}

function fold(text: string): string {
  return text.normalize().toLowerCase();
}

function noteChoice({ connection }: PageContext, path: string): Choice {
  const slash = path.lastIndexOf("/");
  return {
    title: path.slice(slash + 1).replace(/\.md$/i, ""),
    detail: path.slice(0, Math.max(0, slash)),
    open: () => connection.request("openNote", { path }),
  };
}

export async function searchChoices(host: PageContext, query: string): Promise<Choice[]> {
  const hits = query ? await host.connection.request("search", { query }) : [];
  return hits.map(({ path, line, excerpt }) => ({ ...noteChoice(host, path), line, excerpt }));
}

export async function noteChoices(host: PageContext, query: string): Promise<Choice[]> {
  const { connection } = host;
  const [notes, scratches] = await Promise.all([
    connection.request("findNotes", { query }),
    connection.request("listScratch", {}),
  ]);
  const choices = notes.map(({ path, alias }): Choice => {
    const choice = noteChoice(host, path);
    return alias ? { ...choice, title: alias, detail: `→ ${path.replace(/\.md$/i, "")}` } : choice;
  });
  for (const info of scratches) {
    const detail = info.save === "deleted" ? "File deleted" : "Scratch";
    if (!fold(`${info.title} ${detail}`).includes(fold(query))) continue;
    const remove = () => connection.request("deleteScratch", { document: info.id });
    choices.push({ title: info.title, detail, open: async () => info, remove });
  }
  const exists = notes.some(({ path }) => [fold(query), fold(`${query}.md`)].includes(fold(path)));
  if (!query) {
    choices.push({ title: "New scratch document", detail: "", open: () => connection.request("newScratch", {}) });
  } else if (!exists) {
    const open = () => connection.request("openNote", { path: query, create: true });
    choices.push({ title: `Create “${query}”`, detail: "Shift+Enter", open, creates: true });
  }
  return choices;
}
