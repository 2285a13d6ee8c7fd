/** The daemon's log: JSON lines in `hive-<pid>.log`. Trouble with it costs log lines, never the daemon. */

import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join, parse } from "node:path";
import { finished } from "node:stream/promises";
import { type Logger, pino } from "pino";
import { createStream, type RotatingFileStream } from "rotating-file-stream";
import { errorMessage } from "../common/errors.ts";
import type { Settings } from "../common/settings/load.ts";
import { SETTINGS } from "../common/settings/schema.ts";
import { isRunning } from "../common/system/process.ts";
import { DAY_MS } from "../common/time.ts";
import { isStandIn, keyMask } from "./worker/provider.ts";

const REOPEN_AFTER_MS = 10_000;
const MAX_UNWRITTEN_BYTES = 4 * 1024 * 1024;

export interface Log {
  logger: Logger;
  file: string;
  /** Writes out what is still buffered. Later lines are dropped. */
  close(): Promise<void>;
}

function pruneOldLogs({ logPath, logRetentionDays }: Settings): void {
  const { dir, name, ext } = parse(logPath);
  const oldest = Date.now() - logRetentionDays * DAY_MS;
  for (const entry of readdirSync(dir)) {
    const pid = /^-(\d+)/.exec(entry.slice(name.length))?.[1];
    const own = `${name}-${pid}${ext}`;
    if (!pid || (entry !== own && entry !== `${own}.1`) || isRunning(Number(pid))) continue;
    const file = join(dir, entry);
    if (statSync(file).mtimeMs < oldest) rmSync(file, { force: true });
  }
}

/** Masks parts of the models' keys too. It works on the line's strings, as their escapes would hide a part's edges. */
function modelKeyMask({ workerApiKey, embedApiKey }: Settings): (line: string) => string {
  const keys = [workerApiKey, embedApiKey].filter((key) => !isStandIn(key));
  if (keys.length === 0) return (line) => line;
  const mask = keyMask(keys);
  const revive = (_name: string, value: unknown) => (typeof value === "string" ? mask(value) : value);
  return (line) => `${JSON.stringify(JSON.parse(line, revive))}\n`;
}

/** Masks secret settings, bearer tokens and the passwords in URLs, wherever in a line they stand. */
function secretMask(settings: Settings): (line: string) => string {
  const secrets = [...settings.given]
    .filter(([key, { raw }]) => SETTINGS[key].secret && !isStandIn(raw))
    .map(([, { raw }]) => JSON.stringify(raw).slice(1, -1));
  const maskKeys = modelKeyMask(settings);
  return (line) =>
    secrets
      .reduce((masked, secret) => masked.replaceAll(secret, "***"), maskKeys(line))
      .replace(/\b(Bearer )[\w.~+/=-]{16,}/gi, "$1***")
      .replace(/:\/\/[^\s/"\\@]+@/g, "://***@");
}

/** `warn` is told once if the log cannot be written. */
export function openLog(settings: Settings, warn: (message: string) => void): Log {
  const { dir, name, ext } = parse(settings.logPath);
  const fileName = `${name}-${process.pid}${ext}`;
  const file = join(dir, fileName);
  const mask = secretMask(settings);
  let stream: RotatingFileStream | undefined;
  let reopenAt = 0;
  let warned = false;

  function giveUpForNow(error: unknown): void {
    stream = undefined;
    if (reopenAt !== Number.POSITIVE_INFINITY) reopenAt = performance.now() + REOPEN_AFTER_MS;
    if (!warned) warn(`Cannot write the log ${file} (${errorMessage(error)}). Hive carries on without it.`);
    warned = true;
  }

  function open(): void {
    try {
      mkdirSync(dir, { recursive: true, mode: 0o700 });
      stream = createStream(fileName, { path: dir, size: "1M", rotate: 1, mode: 0o600 }).on("error", giveUpForNow);
    } catch (error) {
      giveUpForNow(error);
    }
  }

  function write(line: string): void {
    if (!stream && performance.now() >= reopenAt) open();
    if (stream && stream.writableLength < MAX_UNWRITTEN_BYTES) stream.write(mask(line));
  }

  const logger = pino(
    {
      level: settings.logLevel,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    { write },
  );
  open();
  try {
    pruneOldLogs(settings);
  } catch (error) {
    logger.warn({ err: error }, "cannot prune old logs");
  }

  return {
    logger,
    file,
    async close() {
      const closing = stream;
      stream = undefined;
      reopenAt = Number.POSITIVE_INFINITY;
      if (closing) await finished(closing.end()).catch(giveUpForNow);
    },
  };
}
