/** One TLS connection to the daemon. None exists until the listener has proved the pinned certificate. */
import { connect, createSecureContext, type TLSSocket } from "node:tls";
import { errorCode, errorMessage, HiveError } from "../../common/errors.ts";
import type { Settings } from "../../common/settings/load.ts";
import { type ResponseHead, ResponseReader } from "./response-parser.ts";

export const HOST = "127.0.0.1";
export const HANDSHAKE_MS = 5000;

export function daemonDown(settings: Settings, detail = "is not running"): HiveError {
  const serve = settings.profile ? `hive serve --profile ${settings.profile}` : "hive serve";
  const cure = `Start it with \`${serve}\`, or have the host launch plain \`hive\`, which starts it on demand.`;
  return new HiveError("DAEMON_DOWN", `The Hive daemon at ${HOST}:${settings.port} ${detail}. ${cure}`);
}

function explain(settings: Settings, error: Error): HiveError {
  if (error instanceof HiveError) return error;
  if (/^(ECONN\w+|EPIPE|ETIMEDOUT|EADDRNOTAVAIL)$/.test(errorCode(error) ?? "")) return daemonDown(settings);
  const cure =
    errorCode(error) === "CERT_HAS_EXPIRED"
      ? "End the daemon's process and start it again, which renews the certificate."
      : "Stop that program, or set HIVE_DAEMON_PORT to a free port.";
  return new HiveError(
    "DAEMON_UNVERIFIED",
    `The listener at ${HOST}:${settings.port} did not prove that it is your Hive daemon ` +
      `(${errorCode(error) ?? errorMessage(error)}), so nothing was sent to it. ${cure}`,
  );
}

/** Returns the way to open channels to a listener that holds the key of exactly this certificate. */
export function pinnedTo(settings: Settings, certificate: string): () => Promise<Channel> {
  const { port } = settings;
  const pinned = Buffer.from(/-BEGIN CERTIFICATE-+([^-]*)/.exec(certificate)?.[1] ?? "", "base64");
  // The handshake proves that the listener has the key of the certificate that it shows, and the check below that this
  // is the pinned one. No authority is needed, and to name one makes Node parse all of its own, which takes as long as
  // starting Node does.
  const secureContext = createSecureContext({ ca: [], minVersion: "TLSv1.3" });
  return () =>
    new Promise((resolve, reject) => {
      const socket = connect({ host: HOST, port, secureContext, rejectUnauthorized: false });
      const timer = setTimeout(() => socket.destroy(daemonDown(settings, "does not answer")), HANDSHAKE_MS);
      socket.setNoDelay(true).on("error", (error) => {
        clearTimeout(timer);
        reject(explain(settings, error));
      });
      socket.once("connect", () => {
        // A free port in the ephemeral range can connect to itself.
        if (socket.localPort === port) socket.destroy(daemonDown(settings));
      });
      socket.once("secureConnect", () => {
        clearTimeout(timer);
        const shown = socket.getPeerX509Certificate();
        if (!shown?.raw.equals(pinned)) socket.destroy(new Error("it shows another certificate"));
        else if (Date.parse(shown.validTo) >= Date.now()) resolve(new Channel(socket));
        else socket.destroy(Object.assign(new Error("its certificate has expired"), { code: "CERT_HAS_EXPIRED" }));
      });
    });
}

export interface Response extends ResponseHead {
  /** Hands over the body as it arrives. Rejects if it breaks off. */
  read(onData: (chunk: Buffer) => void): Promise<void>;
  /** Gives up on the rest of the body. */
  destroy(): void;
}

/** Carries one request at a time. */
export class Channel {
  readonly #socket: TLSSocket;
  #current: { reader: ResponseReader; fail(error: Error): void } | undefined;

  constructor(socket: TLSSocket) {
    this.#socket = socket;
    socket.on("end", () => this.destroy()).on("close", () => this.#current?.fail(new Error("The connection broke.")));
    socket.on("data", (chunk: Buffer) => {
      try {
        if (this.#current) this.#current.reader.push(chunk);
        else this.destroy();
      } catch {
        this.destroy();
      }
    });
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  /** `request` is a whole HTTP message. `onDone` runs once, when the channel is free again or closed. */
  exchange(request: string, onDone: () => void): Promise<Response> {
    return new Promise((answer, refuse) => {
      const early: Buffer[] = [];
      let deliver = (chunk: Buffer): unknown => early.push(chunk);
      let finish = (_error?: Error) => {};
      const ended = new Promise<Error | undefined>((resolve) => {
        finish = (error) => {
          this.#current = undefined;
          this.#socket.unref();
          if (error) refuse(error);
          resolve(error);
          onDone();
        };
      });
      const read = async (onData: (chunk: Buffer) => void) => {
        deliver = onData;
        for (const chunk of early.splice(0)) onData(chunk);
        const error = await ended;
        if (error) throw error;
      };
      const destroy = () => this.#current?.reader === reader && this.destroy();
      const reader: ResponseReader = new ResponseReader({
        head: (head) => answer({ ...head, read, destroy }),
        data: (chunk) => deliver(chunk),
        end: (reusable) => {
          if (!reusable) this.destroy();
          finish();
        },
      });
      this.#current = { reader, fail: finish };
      this.#socket.ref().write(request);
    });
  }

  destroy(): void {
    this.#socket.destroy();
  }
}
