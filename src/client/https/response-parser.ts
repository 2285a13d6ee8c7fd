/**
 * Reads one HTTP/1.1 response from the daemon, which has proved its certificate. Node's own client nearly doubles a
 * relay's processor time for each call, and with it the time of a small call on a busy machine, as when many agents
 * work at once. `npm run bench -- --only response-parser` repeats the comparison.
 */

const CRLF = "\r\n";
const MAX_HEAD_BYTES = 64 * 1024;

export interface ResponseHead {
  status: number;
  /** By lower-case name. */
  headers: ReadonlyMap<string, string>;
}

export interface ResponseListener {
  head(head: ResponseHead): void;
  data(chunk: Buffer): void;
  /** `reusable` says that the connection can carry another request. */
  end(reusable: boolean): void;
}

function parseHead(text: string): ResponseHead {
  const [statusLine = "", ...lines] = text.split(CRLF);
  const status = Number(/^HTTP\/1\.1 (\d{3})/.exec(statusLine)?.[1]);
  if (!status) throw new Error("The daemon's answer is not HTTP/1.1.");
  const headers = new Map<string, string>();
  for (const line of lines) {
    const colon = line.indexOf(":");
    headers.set(line.slice(0, colon).toLowerCase(), line.slice(colon + 1).trim());
  }
  return { status, headers };
}

export class ResponseReader {
  readonly #listener: ResponseListener;
  #expecting: "head" | "body" | "chunk size" | "chunk" | "chunk end" | "last line" | "nothing" = "head";
  /** The start of a head or a line whose end has not come. */
  #partial: Buffer | undefined;
  /** Bytes left of the body or the chunk. */
  #left = 0;
  #reusable = true;

  constructor(listener: ResponseListener) {
    this.#listener = listener;
  }

  /** Throws on anything that is not a response, after which the connection is of no use. */
  push(received: Buffer): void {
    let bytes = this.#partial ? Buffer.concat([this.#partial, received]) : received;
    this.#partial = undefined;
    while (bytes.length > 0) {
      if (this.#expecting === "nothing") throw new Error("The daemon sent more than its answer.");
      bytes = this.#expecting === "body" || this.#expecting === "chunk" ? this.#takeData(bytes) : this.#takeText(bytes);
    }
  }

  #takeData(bytes: Buffer): Buffer {
    const data = bytes.subarray(0, this.#left);
    this.#left -= data.length;
    this.#listener.data(data);
    if (this.#left === 0 && this.#expecting === "chunk") this.#expecting = "chunk end";
    else if (this.#left === 0) this.#end();
    return bytes.subarray(data.length);
  }

  #takeText(bytes: Buffer): Buffer {
    const terminator = this.#expecting === "head" ? CRLF + CRLF : CRLF;
    const end = bytes.indexOf(terminator);
    if ((end < 0 ? bytes.length + 1 : end + terminator.length) > MAX_HEAD_BYTES) {
      throw new Error("The daemon's answer has no end to its head.");
    }
    if (end < 0) {
      this.#partial = bytes;
      return bytes.subarray(bytes.length);
    }
    const text = bytes.toString("latin1", 0, end);
    if (this.#expecting === "head") this.#begin(parseHead(text));
    else if (this.#expecting === "chunk size") {
      this.#left = size(text, /^[\da-f]{1,12}$/i, 16);
      this.#expecting = this.#left > 0 ? "chunk" : "last line";
    } else if (text !== "") throw new Error("The daemon's answer has a bad length.");
    else if (this.#expecting === "chunk end") this.#expecting = "chunk size";
    else this.#end();
    return bytes.subarray(end + terminator.length);
  }

  #begin(head: ResponseHead): void {
    const chunked = head.headers.get("transfer-encoding") === "chunked";
    this.#left = size(head.headers.get("content-length") ?? "0", /^\d{1,15}$/, 10);
    this.#reusable = head.headers.get("connection") !== "close";
    this.#expecting = chunked ? "chunk size" : "body";
    this.#listener.head(head);
    if (!chunked && this.#left === 0) this.#end();
  }

  #end(): void {
    this.#expecting = "nothing";
    this.#listener.end(this.#reusable);
  }
}

function size(text: string, form: RegExp, radix: number): number {
  if (!form.test(text)) throw new Error("The daemon's answer has a bad length.");
  return Number.parseInt(text, radix);
}
