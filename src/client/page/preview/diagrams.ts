/** Turns Mermaid source into pictures. As an image, an SVG can run no script and fetch nothing. */
import { element } from "../ui/dom.ts";
import type { DiagramReply, Drawing } from "./on-demand/diagram-worker.ts";

const TIME_LIMIT_SECONDS = 20;
/** A block is drawn again after each edit, and its diagrams must not flicker. */
const KEPT_DRAWINGS = 50;

const drawings = new Map<string, Promise<DiagramReply>>();
let worker: Worker | undefined;
let queue: Promise<unknown> = Promise.resolve();

/** A worker that fails or runs out of time is ended, and the next diagram starts another. */
function ask(source: string): Promise<DiagramReply> {
  const from = worker ?? new Worker("/diagram-worker.js", { type: "module" });
  worker = from;
  from.postMessage(source);
  return new Promise((resolve, reject) => {
    const fail = (message: string) => () => {
      clearTimeout(timer);
      from.terminate();
      worker = undefined;
      reject(new Error(message));
    };
    const timer = setTimeout(fail(`It took more than ${TIME_LIMIT_SECONDS} s. Split it.`), TIME_LIMIT_SECONDS * 1000);
    from.onerror = fail("Mermaid could not be loaded. Check that Hive is running.");
    from.onmessage = ({ data }: MessageEvent<DiagramReply>) => {
      clearTimeout(timer);
      resolve(data);
    };
  });
}

function drawingOf(source: string): Promise<DiagramReply> {
  const reply = drawings.get(source) ?? queue.then(() => ask(source));
  if (!drawings.delete(source)) queue = reply.catch(() => drawings.delete(source));
  drawings.set(source, reply);
  const [oldest = ""] = drawings.keys();
  if (drawings.size > KEPT_DRAWINGS) drawings.delete(oldest);
  return reply;
}

function picture(drawing: Drawing, theme: "light" | "dark", source: string): HTMLImageElement {
  const src = `data:image/svg+xml,${encodeURIComponent(drawing[theme])}`;
  const { width, height } = drawing;
  return element("img", { className: theme, src, width, height, alt: `Diagram: ${source.slice(0, 1000)}` });
}

/** Rejects with what is wrong with the source. */
export async function diagram(source: string): Promise<HTMLElement> {
  const reply = await drawingOf(source);
  if ("error" in reply) throw new Error(reply.error);
  return element("div", { className: "diagram" }, picture(reply, "light", source), picture(reply, "dark", source));
}
