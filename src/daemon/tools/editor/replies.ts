/** The editor's replies are JSON, so each keeps itself within the budget: a cut would break it. */
import type { HiveError } from "../../../common/errors.ts";
import { EditorError } from "../../editor/errors.ts";

/** Room for a reply's other fields. */
const RESERVE_BYTES = 512;

const jsonBytes = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** The longest start of `text` that takes at most `bytes` as JSON, in whole characters. */
function clip(text: string, bytes: number): string {
  let kept = text.slice(0, Math.max(2, bytes));
  for (let size = jsonBytes(kept); size > bytes && kept.length > 2; size = jsonBytes(kept)) {
    kept = kept.slice(0, Math.max(2, Math.floor((kept.length * bytes) / size)));
  }
  return kept.length < text.length ? kept.replace(/[\uD800-\uDBFF]$/, "") : kept;
}

/** A page of text, which ends with a line where it can. */
export function pageOfText(text: string, offset: number, budget: number): { content: string; next_offset?: number } {
  const rest = text.slice(offset);
  const most = clip(rest, budget - RESERVE_BYTES);
  if (most.length === rest.length) return { content: rest };
  const content = most.slice(0, most.lastIndexOf("\n") + 1) || most;
  return { content, next_offset: offset + content.length };
}

/** A page of a list, of at least one item. */
export function pageOfList<Item, Shown>(
  items: readonly Item[],
  offset: number,
  budget: number,
  show: (item: Item) => Shown,
) {
  const shown: Shown[] = [];
  let bytes = RESERVE_BYTES;
  for (const item of items.slice(offset)) {
    const entry = show(item);
    bytes += jsonBytes(entry) + 1;
    if (bytes > budget && shown.length > 0) return { shown, next_offset: offset + shown.length };
    shown.push(entry);
  }
  return { shown, next_offset: undefined };
}

/** Shortens the longest strings, such as a huge selection or heading, until the reply fits. */
export function toJson(reply: object, budget: number): string {
  let json = JSON.stringify(reply);
  for (
    let most = Math.floor(budget * 0.8);
    Buffer.byteLength(json) > budget && most > 32;
    most = Math.floor(most * 0.7)
  ) {
    const short = (text: string) => (jsonBytes(text) > most ? `${clip(text, most)}…` : text);
    json = JSON.stringify({ ...reply, truncated: true }, (_key, value) =>
      typeof value === "string" ? short(value) : value,
    );
  }
  return json;
}

export function failureReply(error: HiveError, budget: number): { texts: string[] } {
  const own = error instanceof EditorError ? error : undefined;
  const extras = Object.entries(own?.extras ?? {}).map(([name, items]) => [
    name,
    pageOfList(items, 0, budget, (item) => item).shown,
  ]);
  const body = { code: own?.reason ?? error.code, message: error.message, ...Object.fromEntries(extras) };
  return { texts: [toJson({ error: body }, budget)] };
}
