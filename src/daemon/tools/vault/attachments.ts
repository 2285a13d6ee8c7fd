/** How vault_query reads pictures, PDFs and the cards of a canvas. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import { joinParts, type Part } from "../../text/attachment-text.ts";
import { canvasCards } from "../../text/canvas.ts";
import { didYouMean } from "../../text/matching/did-you-mean.ts";
import { readVaultFile } from "../../vault/note.ts";
import type { Services } from "../parts.ts";
import { NOTICE_BYTES, withinBudget } from "../pipeline/reply-budget.ts";
import type { Picture } from "../tool.ts";
import { shorten } from "./search-reply.ts";

/** The formats that models take. A model's API refuses the whole request if a picture is not what its type says. */
const SIGNATURES: [mimeType: string, hexStart: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^47494638/],
  ["image/webp", /^52494646.{8}57454250/],
];
const OUTLINED_CHARACTERS = 100;

export function isPicture(path: string): boolean {
  return /\.(?:png|jpe?g|gif|webp|avif|bmp|heic|tiff?)$/i.test(path);
}

/** `used` is what the reply's other pictures take of the limit. */
export async function readPicture(
  { vault, settings }: Pick<Services, "vault" | "settings">,
  path: string,
  used: number,
): Promise<{ picture: Picture; version: string }> {
  const limit = settings.maxPictureBytes;
  const size = statSync(join(vault.root, path), { throwIfNoEntry: false })?.size ?? 0;
  if (size + used > limit) {
    const cure = size > limit ? "Ask the user for a smaller copy." : "Read it alone.";
    const cause = `${path} takes ${size} bytes, and a reply's pictures may take ${limit} (HIVE_MAX_PICTURE_BYTES).`;
    throw new HiveError("TOO_LARGE", `${cause} ${cure}`);
  }
  const file = await readVaultFile(vault.root, path, limit);
  if (!file) throw new HiveError("NOT_FOUND", `${path} no longer exists.`);
  const [mimeType] = SIGNATURES.find(([, start]) => start.test(file.bytes.toString("hex", 0, 12))) ?? [];
  if (!mimeType) {
    throw new HiveError("UNDECODABLE", `${path} cannot be shown: only PNG, JPEG, GIF and WebP pictures can.`);
  }
  return { picture: { bytes: file.bytes, mimeType }, version: file.version };
}

export function cardsOf(path: string, source: string): Part[] {
  try {
    return canvasCards(source);
  } catch (error) {
    if (!(error instanceof HiveError)) throw error;
    throw new HiveError(error.code, `${path} has no cards: ${error.message}. Read it without heading and outline.`);
  }
}

/** "page 3", "3", "page=3" as in a link, "pages 3-5", or a card's id with or without "card". */
function partsNamed(parts: readonly Part[], heading: string): Part[] {
  const name = heading.trim();
  const [, first = "", last = first] = /^(?:p(?:ages?|\.)?[ =]?)?(\d+)(?: ?[-–] ?(\d+))?$/i.exec(name) ?? [];
  const isPaged = parts[0]?.place === "page 1";
  const named = isPaged
    ? parts.slice(Math.max(Number(first), 1) - 1, Number(last))
    : parts.filter(({ place }) => place === name || place === `card ${name}`);
  if (named.length > 0) return named;
  const places = parts.map(({ place }) => place);
  const cure = isPaged
    ? ` It has ${counted(parts.length, "page")}; heading takes "page 1" or "pages 1-3".`
    : `${didYouMean(name, places)} outline=true lists the cards.`;
  throw new HiveError("NOT_FOUND", `'${shorten(name, 80)}' not found.${cure}`);
}

/** The pages or cards that were asked for, or a line for each of them. */
export function partsText(all: readonly Part[], heading: string, outline: boolean): string {
  const parts = (heading ? partsNamed(all, heading) : all).map(({ place, text }) => ({
    place,
    text: text.trim() || "[no text]",
  }));
  if (!outline) return joinParts(parts);
  return parts.map(({ place, text }) => `${place}: ${shorten(text, OUTLINED_CHARACTERS)}`).join("\n") || "It is empty.";
}

/** What follows a canvas's JSON: its cards in reading order, if it has any and there is room. */
export function cardList(source: string, room: number): string[] {
  try {
    const cards = room > 2 * NOTICE_BYTES ? canvasCards(source) : [];
    return cards.length > 0 ? [withinBudget(partsText(cards, "", false), room - NOTICE_BYTES)] : [];
  } catch (error) {
    if (error instanceof HiveError) return [];
    throw error;
  }
}
