/** Reads the cards of an Obsidian canvas (JSON Canvas 1.0). */
import { HiveError } from "../../common/errors.ts";
import { type Fields, isFields, objectsOf, parseJson, stringOf as text } from "../../common/json.ts";
import { startOf } from "../../common/wording.ts";
import type { Part } from "./attachment-text.ts";

/** Each card is compared with each group. */
const MAX_GROUPS = 200;
const MAX_ID_LENGTH = 64;
const MAX_LABEL_LENGTH = 80;

const number = (value: unknown) => (typeof value === "number" && Number.isFinite(value) ? value : 0);

function placeOf(id: unknown): string {
  const written = typeof id === "number" ? String(id) : startOf(text(id), MAX_ID_LENGTH);
  return `card ${written.replace(/[\s\p{C}]/gu, "_") || "?"}`;
}

function content(node: Fields): string {
  if (node.type === "file") return `File: ${text(node.file)}${text(node.subpath)}`;
  if (node.type === "link") return `Link: ${text(node.url)}`;
  return node.type === "group" ? `Group: ${text(node.label)}` : text(node.text);
}

function boxOf(node: Fields) {
  const [left, top] = [number(node.x), number(node.y)];
  return { node, left, top, right: left + number(node.width), bottom: top + number(node.height) };
}

/** In reading order, each with its arrows and its innermost group. A group lists no members, so their positions decide. */
export function canvasCards(source: string): Part[] {
  // Obsidian leaves a new canvas empty.
  const canvas = source.trim() === "" ? {} : parseJson(source);
  if (!isFields(canvas)) throw new HiveError("UNDECODABLE", "it is no JSON object");
  const boxes = objectsOf(canvas.nodes)
    .map(boxOf)
    .sort((a, b) => a.top - b.top || a.left - b.left);
  const groups = boxes
    .filter(({ node }) => node.type === "group" && text(node.label))
    .slice(0, MAX_GROUPS)
    .sort((a, b) => a.right - a.left - (b.right - b.left));
  const arrows = new Map<unknown, string>();
  for (const { fromNode, toNode, label } of objectsOf(canvas.edges)) {
    arrows.set(fromNode, `${arrows.get(fromNode) ?? ""}\n→ ${placeOf(toNode)}${text(label) && `: ${text(label)}`}`);
  }
  return boxes.map(({ node, left, top, right, bottom }) => {
    const group = groups.find(
      (box) => box.node !== node && box.left <= left && box.top <= top && box.right >= right && box.bottom >= bottom,
    );
    const within = group ? `\n(in ${startOf(text(group.node.label), MAX_LABEL_LENGTH)})` : "";
    const leaving = arrows.get(node.id) ?? "";
    // Cards that repeat an id must not multiply its arrows.
    arrows.delete(node.id);
    return { place: placeOf(node.id), text: content(node) + within + leaving };
  });
}
