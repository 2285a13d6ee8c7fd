import { type DoorStep, SOCKET_PATH, type TabStep } from "../../common/protocol/editor-auth.ts";

const ANSWER_MS = 15_000;

/** One WebSocket to whoever holds the page's port, read step by step until it is handed over. */
export class Line {
  readonly #socket = new WebSocket(`ws://${location.host}${SOCKET_PATH}`);
  readonly #opened = new Promise((resolve) => this.#socket.addEventListener("open", resolve));
  readonly closed = new Promise<undefined>((resolve) =>
    this.#socket.addEventListener("close", () => resolve(undefined)),
  );

  /** Resolves to the answer, or to nothing if the line breaks or stays silent. */
  async ask(step: TabStep): Promise<DoorStep | undefined> {
    const timer = setTimeout(() => this.close(), ANSWER_MS);
    const answered = this.#opened.then(
      () =>
        new Promise<DoorStep>((resolve) => {
          this.#socket.onmessage = ({ data }) => resolve(Promise.resolve(data).then(JSON.parse));
          this.send(JSON.stringify(step));
        }),
    );
    return Promise.race([answered.catch(() => undefined), this.closed]).finally(() => clearTimeout(timer));
  }

  listen(listener: (text: string) => void): void {
    this.#socket.onmessage = ({ data }) => listener(data);
  }

  send(text: string): boolean {
    const isOpen = this.#socket.readyState === WebSocket.OPEN;
    if (isOpen) this.#socket.send(text);
    return isOpen;
  }

  close(): void {
    this.#socket.close();
  }
}
