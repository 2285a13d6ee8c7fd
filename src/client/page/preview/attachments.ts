/** Fills in what rendered Markdown needs from the vault: its images, and which links are broken. */
import type { PageLink } from "../../../common/protocol/editor.ts";
import type { PageContext } from "../context.ts";
import { targetOf } from "./links.ts";

/** A block is rendered again after each edit, and its images must neither flicker nor travel again. */
const FRESH_MS = 30_000;

export class Attachments {
  private readonly host: PageContext;
  private readonly answers = new Map<string, Promise<string | null>>();

  constructor(host: PageContext) {
    this.host = host;
  }

  fill(block: HTMLElement): void {
    const document = this.host.info()?.id;
    if (!document) return;
    for (const element of block.querySelectorAll<HTMLElement>("[data-target]:not([data-target=''])")) {
      const isImage = element instanceof HTMLImageElement;
      const { style, target, from } = targetOf(element);
      const key = JSON.stringify([document, isImage, style, target, from]);
      const answer = this.answers.get(key) ?? this.ask(key, isImage, { document, style, target, from });
      answer.then(
        (found) => {
          element.classList.toggle("missing", found === null);
          if (isImage && found !== null) element.src = found;
        },
        (error) => {
          this.answers.delete(key);
          if (error instanceof Error) element.title = error.message;
        },
      );
    }
  }

  forget(): void {
    this.answers.clear();
  }

  private ask(key: string, isImage: boolean, link: PageLink) {
    const { connection } = this.host;
    // A data URL has no origin, so an SVG that is opened on its own cannot act as the page.
    const answer = isImage
      ? connection.request("image", link).then((image) => image && `data:${image.type};base64,${image.base64}`)
      : connection.request("resolveLink", link).then(({ path }) => path);
    this.answers.set(key, answer);
    setTimeout(() => this.answers.delete(key), FRESH_MS);
    return answer;
  }
}
