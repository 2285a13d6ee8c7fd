/** Lays out Mermaid diagrams in a worker, so that a large one holds up no typing. It is sent one source at a time. */
import mermaid, { MermaidError } from "mermaid";

export interface Drawing {
  /** An SVG for each of the page's themes. */
  light: string;
  dark: string;
  width: number;
  height: number;
}

export type DiagramReply = Drawing | { error: string };

function render(source: string, theme: "default" | "dark") {
  mermaid.initialize({ theme, securityLevel: "strict" });
  return mermaid.render("diagram", source);
}

async function draw(source: string): Promise<DiagramReply> {
  try {
    const { svg: light, width, height } = await render(source, "default");
    return { light, dark: (await render(source, "dark")).svg, width, height };
  } catch (error) {
    if (!(error instanceof MermaidError)) return { error: String(error) };
    const known = error.code !== "UNSUPPORTED_DIAGRAM";
    return { error: known ? (error.message.split("\n")[0] ?? "") : "Its first line names no kind of diagram." };
  }
}

addEventListener("message", async ({ data }: MessageEvent<string>) => postMessage(await draw(data)));
