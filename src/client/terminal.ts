/** Colour, progress and questions, for a person at a terminal. Elsewhere they leave no trace. */
import { createInterface } from "node:readline";
import type { Environment } from "../common/settings/load.ts";

const COLOURS = { red: 31, green: 32, yellow: 33, cyan: 36 } as const;
const FRAMES = "|/-\\";
const FRAME_MS = 120;

type Stream = Pick<NodeJS.WriteStream, "isTTY" | "columns" | "write">;

export type Paint = (colour: keyof typeof COLOURS, text: string) => string;

export function painter(env: Environment, stream: Pick<Stream, "isTTY"> = process.stdout): Paint {
  const coloured = stream.isTTY && !env.NO_COLOR && env.TERM !== "dumb";
  return (colour, text) => (coloured ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text);
}

/** Shows one changing line on stderr while `work` runs, and clears it. Work that ends at once shows nothing. */
export async function withProgress<T>(
  label: string,
  work: (say: (label: string) => void) => Promise<T>,
  stream: Stream = process.stderr,
): Promise<T> {
  let current = label;
  let frames = 0;
  const draw = () => {
    const line = `${FRAMES[frames++ % FRAMES.length]} ${current.replace(/\p{Cc}/gu, " ")}`;
    stream.write(`\r\x1b[K${line.slice(0, (stream.columns || 80) - 1)}`);
  };
  const timer = stream.isTTY ? setInterval(draw, FRAME_MS) : undefined;
  try {
    return await work((next) => {
      current = next;
    });
  } finally {
    clearInterval(timer);
    if (frames > 0) stream.write("\r\x1b[K");
  }
}

export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** The end of input and Ctrl-C both mean no. */
export function confirmed(question: string): Promise<boolean> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise<boolean>((resolve) => {
    lines.once("close", () => resolve(false));
    lines.question(`${question} [y/N] `, (reply) => resolve(/^y(es)?$/i.test(reply.trim())));
  }).finally(() => lines.close());
}
