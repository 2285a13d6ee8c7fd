/** The notes that link to the open one. */
import { errorMessage } from "../../../common/errors.ts";
import type { PageContext } from "../context.ts";
import { button, element, toastFailure } from "../ui/dom.ts";
import { openPath } from "./open-path.ts";

export function createBacklinks(pane: HTMLElement, host: PageContext): { refresh(): void } {
  const list = element("div");
  pane.append(element("h2", {}, "Linked from"), list);
  const hint = (text: string) => element("p", { className: "hint" }, text);
  let asked = 0;
  let drawn = "";

  async function load(): Promise<void> {
    const turn = ++asked;
    const document = host.info()?.id;
    if (!document || !pane.offsetParent) return;
    const { links, total } = await host.connection.request("backlinks", { document });
    // Drawing the same list again would swallow a click on it.
    if (turn !== asked || drawn === JSON.stringify(links)) return;
    drawn = JSON.stringify(links);
    const rows = links.map(({ path, line, excerpt }) => {
      const row = button(path.replace(/^.*\/|\.md$/gi, ""), () => openPath(host, path, { line }).catch(toastFailure));
      row.title = path;
      row.append(element("small", {}, excerpt));
      return row;
    });
    list.replaceChildren(...rows);
    if (total === 0) list.append(hint("No note links here."));
    if (total > links.length) list.append(hint(`And ${total - links.length} more.`));
  }

  function refresh(): void {
    load().catch((error) => {
      drawn = "";
      list.replaceChildren(hint(errorMessage(error)));
    });
  }

  new IntersectionObserver(refresh).observe(pane);
  addEventListener("focus", refresh);
  host.connection.onState((state) => state === "connected" && refresh());
  return { refresh };
}
