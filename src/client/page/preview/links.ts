/** Follows links between notes. */

import type { PageContext } from "../context.ts";
import { openPath } from "../finder/open-path.ts";
import { element, openForm, toast, toastFailure } from "../ui/dom.ts";
import { anchorLine, pathToCreate, type Target } from "./targets.ts";

/** The path of the embedded note in which an element stands. */
export function embeddedIn(inner: Element): string | undefined {
  return inner.closest<HTMLElement>("[data-from]")?.dataset.from;
}

export function targetOf(link: HTMLElement): Target {
  const { dataset } = link;
  return {
    from: embeddedIn(link),
    style: dataset.style === "wiki" ? "wiki" : "markdown",
    target: dataset.target ?? "",
    anchor: dataset.anchor ?? "",
  };
}

function offerToCreate(host: PageContext, path: string): void {
  const question = element("p", {}, `“${path}” does not exist yet.`);
  const form = openForm("New note", "Create", [question], () => {
    form.closest("dialog")?.close();
    host.show(host.connection.request("openNote", { path, create: true })).catch(toastFailure);
  });
}

export async function followLink(host: PageContext, link: Target): Promise<void> {
  const info = host.info();
  if (!info) return;
  const { style, target, anchor, from } = link;
  const { connection } = host;
  const own = !target && from === undefined;
  const { path } = own ? info : await connection.request("resolveLink", { document: info.id, target, style, from });
  if (own || (path !== null && path === info.path)) {
    const line = anchor ? anchorLine(host.view.state.doc, anchor) : 1;
    if (line) await host.show(info, { line, top: line });
    else toast(`This note has no “${anchor}”.`);
  } else if (path !== null) await openPath(host, path, anchor ? { heading: anchor } : undefined);
  else offerToCreate(host, pathToCreate(link, from ?? (info.kind === "vault" ? (info.path ?? "") : "")));
}
