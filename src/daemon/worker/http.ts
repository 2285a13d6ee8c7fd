/** Imported on first use, so that a daemon that asks no model does not load undici. */
import { Agent, type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { VERSION } from "../../common/system/installation.ts";
import { isLoopback } from "./endpoints.ts";

export interface HttpRequest {
  url: URL;
  key: string;
  /** Sent as JSON in a POST. Without one the request is a GET. */
  body: object | undefined;
  maxBytes: number;
  signal: AbortSignal;
}

export interface HttpAnswer {
  status: number;
  retryAfter: string;
  /** Undefined when the body is larger than `maxBytes`. */
  text: string | undefined;
}

/** The caller's signal is the only time limit. */
const UNTIMED = { headersTimeout: 0, bodyTimeout: 0 };

/** Neither retries nor follows a redirect. */
export class Http {
  private readonly direct = new Agent(UNTIMED);
  private proxied: Dispatcher | undefined;

  async send({ url, key, body, maxBytes, signal }: HttpRequest): Promise<HttpAnswer> {
    const response = await request(url, {
      dispatcher: this.dispatcherFor(url),
      method: body ? "POST" : "GET",
      headers: {
        accept: "application/json",
        "user-agent": `hive-vault/${VERSION}`,
        ...(body && { "content-type": "application/json" }),
        ...(key && { authorization: `Bearer ${key}` }),
      },
      body: body ? JSON.stringify(body) : null,
      signal,
    });
    const head = { status: response.statusCode, retryAfter: String(response.headers["retry-after"] ?? "") };
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response.body) {
      size += chunk.length;
      if (size > maxBytes) return { ...head, text: undefined };
      chunks.push(chunk);
    }
    return { ...head, text: new TextDecoder().decode(Buffer.concat(chunks)) };
  }

  async close(): Promise<void> {
    await Promise.all([this.direct.destroy(), this.proxied?.destroy()]);
  }

  private dispatcherFor(url: URL): Dispatcher {
    if (isLoopback(url)) return this.direct;
    this.proxied ??= new EnvHttpProxyAgent(UNTIMED);
    return this.proxied;
  }
}
