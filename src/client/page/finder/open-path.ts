/** Opens a file of the vault as what it is: a picture, a canvas, or text. */
import type { PageContext } from "../context.ts";
import type { Place } from "../editor/navigation.ts";
import { button, element, openDialog, toastFailure } from "../ui/dom.ts";

const PICTURE = /\.(?:avif|bmp|gif|jpe?g|png|svg|webp)$/i;

function showFile(path: string, content: Node): HTMLDialogElement {
  const body = element("div", { className: "file-view", tabIndex: 0, role: "group", ariaLabel: "Content" }, content);
  const close = button("Close", () => dialog.close());
  const dialog = openDialog(path, "wide", body, element("footer", {}, close));
  return dialog;
}

async function showPicture(host: PageContext, document: string, path: string): Promise<void> {
  const image = await host.connection.request("image", { document, target: `/${path}`, style: "wiki" });
  if (!image) throw new Error(`${path} is gone.`);
  showFile(path, element("img", { src: `data:${image.type};base64,${image.base64}`, alt: path }));
}

async function showCanvas(host: PageContext, path: string): Promise<void> {
  const cards = (await host.connection.request("canvas", { path })).map(({ text, file, url }) => {
    const follow = (to: string) => () => {
      dialog.close();
      openPath(host, to).catch(toastFailure);
    };
    return element("li", {}, file ? button(file, follow(file)) : (text ?? url ?? ""));
  });
  const empty = element("p", { className: "hint" }, "This canvas has no cards.");
  const dialog = showFile(path, cards.length > 0 ? element("ul", { className: "canvas-cards" }, ...cards) : empty);
}

export function openPath(host: PageContext, path: string, place?: Place): Promise<void> {
  if (PICTURE.test(path)) return showPicture(host, host.info()?.id ?? "", path);
  if (/\.canvas$/i.test(path)) return showCanvas(host, path);
  if (/\.pdf$/i.test(path))
    return Promise.reject(new Error(`The editor cannot show ${path}. Open it in a PDF reader.`));
  return host.show(host.connection.request("openNote", { path }), place);
}
