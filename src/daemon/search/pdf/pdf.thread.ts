/** Takes the text out of PDFs with PDF.js. It draws nothing, and runs none of a file's scripts. */
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { parentPort } from "node:worker_threads";
import { getDocumentProxy } from "unpdf";
import { errorMessage } from "../../../common/errors.ts";
import { PACKAGE_ROOT } from "../../../common/system/installation.ts";
import { joinParts, type Part } from "../../text/attachment-text.ts";
import { extractAttachment } from "../indexing/extract.ts";
import { readWhole } from "../indexing/read-file.ts";
import type { PdfAnswer, PdfLimits, PdfOrder } from "./pdf-reader.ts";

const OPTIONS = {
  // Without the character maps, much Chinese, Japanese and Korean text comes out empty.
  cMapUrl: `${join(PACKAGE_ROOT, "dist", "cmaps")}/`,
  cMapPacked: true,
  isEvalSupported: false,
  useSystemFonts: false,
  verbosity: 0,
};
/** A word that the typesetter broke at the end of a line. */
const BROKEN_WORD = /(?<=\p{Ll})[-\u00ad\u2010]\n(\p{Ll}\S*) ?/gu;

/** The pages, or why there are none. */
async function pagesOf(bytes: Uint8Array, { maxPdfPages, maxNoteBytes }: PdfLimits): Promise<Part[] | string> {
  const pdf = await getDocumentProxy(bytes, OPTIONS);
  try {
    if (pdf.numPages > maxPdfPages) return `it has more than ${maxPdfPages} pages (HIVE_MAX_PDF_PAGES)`;
    const pages: Part[] = [];
    let size = 0;
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      page.cleanup();
      const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
      size += Buffer.byteLength(text);
      if (size > maxNoteBytes) return `its text is larger than ${maxNoteBytes} bytes (HIVE_MAX_NOTE_BYTES)`;
      pages.push({ place: `page ${number}`, text: text.replace(BROKEN_WORD, "$1\n").replace(/\n{2,}/g, "\n") });
    }
    return pages.some(({ text }) => text.trim())
      ? pages
      : "it is scanned or blank: no page has text. A copy that went through OCR can be read";
  } finally {
    await pdf.destroy();
  }
}

function refusal(error: unknown): string {
  const isLocked = error instanceof Error && error.name === "PasswordException";
  if (isLocked) return "it is locked with a password. A copy that is saved without one can be read";
  return `it is broken (${errorMessage(error).slice(0, 100).replace(/\.$/, "")}). Download or export it again`;
}

async function read({ root, path, limits }: PdfOrder): Promise<PdfAnswer> {
  const file = join(root, path);
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats) return { problem: "it no longer exists", passing: true };
  const saved = readWhole(file, stats, limits.maxPdfBytes, "HIVE_MAX_PDF_BYTES");
  if ("problem" in saved) return saved;
  const pages = await pagesOf(new Uint8Array(saved.buffer, 0, saved.length), limits).catch(refusal);
  return typeof pages === "string" ? { problem: pages, passing: false } : extractAttachment(path, joinParts(pages));
}

parentPort?.on("message", async (order: PdfOrder) => parentPort?.postMessage(await read(order)));
