/** Downloads the local model, and says what state it is in. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorMessage, HiveError } from "../../common/errors.ts";
import {
  CHECKSUMS_FILE,
  cureFor,
  type ModelPlace,
  modelPlace,
  modelStamp,
  readModel,
  sha256,
} from "../../common/model/model-files.ts";
import type { Environment, Settings } from "../../common/settings/load.ts";
import { canAsk, confirmed } from "../terminal.ts";
import { Hub, type HubFile } from "./hub.ts";

/** Why the model cannot be used, with the next step. */
export function modelProblem(place: ModelPlace): string | undefined {
  if (!modelStamp(place)) return `The model ${place.name} is not there. ${cureFor(place)}`;
  try {
    readModel(place);
    return undefined;
  } catch (error) {
    return errorMessage(error);
  }
}

function isIntact(bytes: Buffer, { digest }: HubFile): boolean {
  if ("sha256" in digest) return sha256(bytes) === digest.sha256;
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex") === digest.gitBlob;
}

/** A file is there whole or not at all. */
function put(file: string, bytes: Buffer | string): void {
  const temporary = `${file}.${process.pid}.part`;
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(temporary, bytes, { flush: true });
    renameSync(temporary, file);
  } finally {
    rmSync(temporary, { force: true });
  }
}

async function fetchFile(hub: Hub, model: string, file: HubFile, onBytes: (count: number) => void): Promise<Buffer> {
  const bytes = Buffer.alloc(file.size);
  let filled = 0;
  for await (const chunk of hub.content(model, file.path)) {
    if (filled + chunk.length > file.size) throw new Error(`${file.path} is longer than it should be`);
    bytes.set(chunk, filled);
    filled += chunk.length;
    onBytes(chunk.length);
  }
  if (!isIntact(bytes, file)) throw new Error(`${file.path} arrived with the wrong checksum`);
  return bytes;
}

/** Redraws one line on a terminal, and elsewhere prints each quarter. */
function progressTo(stream: NodeJS.WriteStream, total: number): (count: number) => void {
  const step = stream.isTTY ? 1 : 25;
  let [done, shown] = [0, 0];
  return (count) => {
    done += count;
    const percent = Math.floor((100 * done) / total / step) * step;
    if (percent === shown) return;
    shown = percent;
    stream.write(`  ${percent}% of ${Math.ceil(total / 1e6)} MB${stream.isTTY && percent < 100 ? "\r" : "\n"}`);
  };
}

/** Fetches the files that are missing or damaged, and keeps the others. Returns what to tell the user. */
export async function getModel(place: ModelPlace, env: Environment): Promise<string> {
  const { name, folder } = place;
  const problem = modelProblem(place);
  if (!problem) return `The model ${name} is ready, in ${folder}.`;
  if (!place.fromHub) throw new HiveError("NOT_FOUND", problem);
  const hub = new Hub(env);
  try {
    const files = await hub.filesOf(name);
    process.stderr.write(`Downloading the model ${name}, with which Hive finds by meaning.\n`);
    const advance = progressTo(
      process.stderr,
      files.reduce((sum, { size }) => sum + size, 0),
    );
    const checksums: Record<string, string> = {};
    for (const file of files) {
      const target = join(folder, file.path);
      let bytes: Buffer | undefined = existsSync(target) ? readFileSync(target) : undefined;
      if (bytes && isIntact(bytes, file)) advance(file.size);
      else {
        bytes = await fetchFile(hub, name, file, advance);
        put(target, bytes);
      }
      checksums[file.path] = sha256(bytes);
    }
    put(join(folder, CHECKSUMS_FILE), JSON.stringify(checksums, null, 2));
    return `Downloaded and verified the model ${name}, in ${folder}.`;
  } catch (error) {
    if (error instanceof HiveError) throw error;
    // fetch keeps the reason in the cause.
    const reason = errorMessage(error instanceof TypeError && error.cause ? error.cause : error);
    throw new HiveError(
      "IO_ERROR",
      `Cannot download the model ${name} from ${hub.url} to ${folder} (${reason}). Search goes by words until \`hive model get\` succeeds.`,
    );
  } finally {
    await hub.close();
  }
}

/** Tells a user whose search would find by meaning, if only the model were there. On a terminal it offers the download. */
export async function offerModel(settings: Settings, env: Environment, print: (text: string) => void): Promise<void> {
  const place = settings.embedBaseUrl ? undefined : modelPlace(settings);
  const problem = place && modelProblem(place);
  if (!problem) return;
  print(`Search goes by words alone. ${problem}`);
  if (!place.fromHub || !canAsk() || !(await confirmed("Download it now?"))) return;
  print(await getModel(place, env).catch(errorMessage));
}
