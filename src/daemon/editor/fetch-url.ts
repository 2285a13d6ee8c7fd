/** Fetches a text from the web for an assistant, which must not reach this machine or its network that way. */

import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { MIMEType } from "node:util";
import ipaddr from "ipaddr.js";
import type { Response } from "undici";
import { errorMessage, HiveError } from "../../common/errors.ts";
import type { Settings } from "../../common/settings/load.ts";
import { VERSION } from "../../common/system/installation.ts";
import { withDeadline } from "../async/abort.ts";

/** Whether an IP address, in any spelling, is one of the open internet. What cannot be read as one is not. */
export function isPublicAddress(spelling: string): boolean {
  const bare = spelling.replace(/^\[(.*)\]$/, "$1");
  if (!ipaddr.isValid(bare) || bare.includes("%")) return false;
  const address = ipaddr.parse(bare);
  if (address.kind() === "ipv4") return address.range() === "unicast";
  // On a network without IPv4, every IPv4 site is reached through NAT64, with its address as the last four bytes.
  if (address.match(ipaddr.parseCIDR("64:ff9b::/96")))
    return isPublicAddress(address.toByteArray().slice(12).join("."));
  return address.range() === "unicast" && address.match(ipaddr.parseCIDR("2000::/3"));
}

type Limits = Pick<Settings, "maxNoteBytes" | "editorFetchPrivate" | "editorFetchTimeoutS">;
type Guard = (address: string) => boolean;

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const TEXT_TYPE = /^text\/|^application\/(?:x-)?(?:markdown|json|xml|yaml|toml)$|^application\/.*\+(?:json|xml)$/;

/**
 * The text has no BOM, and keeps its line endings. No proxy is used, as a proxy would resolve names out of sight of
 * the guard. `allows` judges every address before a connection is made to it.
 */
export async function fetchText(
  url: string,
  settings: Limits,
  signal?: AbortSignal,
  allows: Guard = settings.editorFetchPrivate ? () => true : isPublicAddress,
): Promise<string> {
  let target = checked(url, undefined, allows);
  const { Agent, fetch } = await import("undici");
  const dispatcher = new Agent({ connect: { lookup: guardedLookup(allows) }, headersTimeout: 0, bodyTimeout: 0 });
  const late = `The URL took more than ${settings.editorFetchTimeoutS} s (HIVE_EDITOR_FETCH_TIMEOUT_S). Try again later.`;
  const follow = async (deadline: AbortSignal) => {
    deadline.throwIfAborted();
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const headers = { accept: "text/markdown, text/plain;q=0.9, */*;q=0.5", "user-agent": `hive-vault/${VERSION}` };
      const response = await fetch(target, { dispatcher, headers, redirect: "manual", signal: deadline });
      const location = REDIRECTS.includes(response.status) ? response.headers.get("location") : null;
      if (location === null) return await readText(response, target.host, settings.maxNoteBytes);
      await response.body?.cancel();
      target = checked(location, target, allows);
    }
    throw new HiveError("IO_ERROR", `The URL redirects more than ${MAX_REDIRECTS} times. Give the final address.`);
  };
  try {
    const overdue = () => new HiveError("IO_ERROR", late);
    return await withDeadline(settings.editorFetchTimeoutS * 1000, overdue, signal ? [signal] : [], follow);
  } catch (error) {
    const cause = error instanceof TypeError && error.cause ? error.cause : error;
    if (cause instanceof HiveError) throw cause;
    const message = `Cannot fetch from ${target.host}: ${errorMessage(cause) || "no connection"}. Check the URL.`;
    throw new HiveError("IO_ERROR", message, { cause });
  } finally {
    await dispatcher.destroy();
  }
}

/** Parsing brings every spelling of an address to one form. An address needs no lookup, so it is judged here. */
function checked(reference: string, base: URL | undefined, allows: Guard): URL {
  const url = URL.canParse(reference, base?.href) ? new URL(reference, base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    const subject = base ? "The URL redirects to something that" : "The URL";
    throw new HiveError("FORBIDDEN", `${subject} is not a plain http or https address. Give one without a password.`);
  }
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) && !allows(host)) throw notPublic(host);
  return url;
}

/** The socket connects to the very addresses that were judged, so a second answer from DNS cannot slip in. */
function guardedLookup(allows: Guard): LookupFunction {
  return (host, options, done) => {
    lookup(host, options, (error, found, family) => {
      if (error) return done(error, found, family);
      const addresses = typeof found === "string" ? [found] : found.map(({ address }) => address);
      done(addresses.every((address) => allows(address)) ? null : notPublic(host), found, family);
    });
  };
}

function notPublic(host: string): HiveError {
  return new HiveError(
    "FORBIDDEN",
    `${host} is a loopback, private or otherwise special address. The user can allow it with HIVE_EDITOR_FETCH_PRIVATE=true.`,
  );
}

async function readText(response: Response, host: string, maxBytes: number): Promise<string> {
  if (!response.ok) {
    const code = response.status === 404 || response.status === 410 ? "NOT_FOUND" : "IO_ERROR";
    throw new HiveError(code, `${host} answered with status ${response.status}. Check the URL.`);
  }
  const type = new MIMEType(response.headers.get("content-type") || "text/plain");
  if (!TEXT_TYPE.test(type.essence)) throw notText(`its type is ${type.essence.slice(0, 100)}`);

  const chunks: Uint8Array[] = [];
  let size = 0;
  // The chunks are already decompressed, so the limit holds for what they expand to.
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > maxBytes) {
      throw new HiveError(
        "TOO_LARGE",
        `The URL holds more than ${maxBytes} bytes (HIVE_MAX_NOTE_BYTES). Open a smaller text.`,
      );
    }
    chunks.push(chunk);
  }
  const text = decode(Buffer.concat(chunks), type.params.get("charset"));
  if (text.includes("\0")) throw notText("it holds NUL bytes");
  return text;
}

/** As in a browser, a BOM outranks the header, and a page may name its own charset. */
function decode(bytes: Buffer, declared: string | null): string {
  const start = bytes.toString("latin1", 0, 1024);
  const marks = { "utf-8": "\xef\xbb\xbf", "utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff" };
  const marked = Object.entries(marks).find(([, mark]) => start.startsWith(mark))?.[0];
  const own = /^\s*<.*?<meta[^>]*charset=["']?([\w-]+)/is.exec(start)?.[1];
  const charset = marked ?? declared ?? own ?? "utf-8";
  try {
    // Streaming avoids a shortcut in some versions of Node that reads windows-1252 as Latin-1.
    const decoder = new TextDecoder(charset, { fatal: true });
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    throw notText(`it cannot be read as ${charset.slice(0, 40)}`);
  }
}

function notText(cause: string): HiveError {
  return new HiveError("IO_ERROR", `The URL is not text: ${cause}. Give the address of a Markdown or text file.`);
}
