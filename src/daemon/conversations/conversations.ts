/** The user's conversations: Markdown files in the state folder, for their owner alone. Secrets are masked on the way in. */
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { readdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { isAbsent } from "../../common/errors.ts";
import type {
  Conversation,
  ConversationFilter,
  ConversationHeader,
  ConversationSummary,
  Paged,
  Paging,
  Place,
  Turn,
} from "../../common/protocol/conversations.ts";
import { maskSecrets } from "../../common/secrets.ts";
import { makePrivateFolder } from "../../common/security/private-files.ts";
import type { Settings } from "../../common/settings/load.ts";
import { DAY_MS } from "../../common/time.ts";
import { Listeners } from "../async/listeners.ts";
import { Queue } from "../async/queue.ts";
import { inSlices } from "../async/slices.ts";
import { syncFolder } from "../storage/durable-file.ts";
import { formatConversation, type ParsedConversation, parseConversation } from "../text/conversation.ts";
import type { Access } from "../vault/access.ts";
import { ConversationCatalog, titleFrom } from "./catalog.ts";

const ID = /^[0-9a-f]{12}$/;
const TEMPORARY = "writing.tmp";
const UPKEEP_MS = 600_000;
/** A host that crashes, or has no event for its end, never says that a conversation is over. */
export const ABANDONED_MS = 6 * 3_600_000;

/** A conversation may quote any note, so a caller from whom some are hidden gets none. */
export function mayReadConversations(access: Access): boolean {
  return !access.hidesAny;
}

/** The same for a session that hooks recorded and for its transcript, so that an import adds nothing twice. */
export function conversationId(host: string, session: string): string {
  return createHash("sha256").update(`${host}\n${session}`).digest("hex").slice(0, 12);
}

/** The conversation that turns belong to. Without a title, it takes the start of its first prompt. */
export type Origin = Pick<ConversationHeader, "id" | "host" | "project" | "repository"> & { title?: string };

function masked({ time, prompt, answer, files }: Turn): Turn {
  const clean = (text: string) => maskSecrets(text).trim();
  return { time, prompt: clean(prompt), answer: clean(answer), files: [...new Set(files.map(clean))] };
}

/**
 * Matches turns by their prompts, each kept turn once, because a hook and a transcript give the same turn different
 * times. A match that was kept without its answer gets it now.
 */
function merged(kept: readonly Turn[], offered: readonly Turn[]): { turns: Turn[]; changed: number } {
  const turns = kept.map((turn) => ({ ...turn }));
  const unmatched = new Map<string, Turn[]>();
  for (const turn of turns) unmatched.set(turn.prompt, [...(unmatched.get(turn.prompt) ?? []), turn]);
  let changed = 0;
  for (const turn of offered) {
    const match = unmatched.get(turn.prompt)?.shift();
    if (match && (match.answer || !turn.answer)) continue;
    if (match) Object.assign(match, { answer: turn.answer, files: turn.files });
    else turns.push(turn);
    changed++;
  }
  return { turns: turns.sort((a, b) => a.time.localeCompare(b.time)), changed };
}

function summarize({ turns, ...header }: ConversationHeader & { turns: readonly Turn[] }, ended: boolean) {
  return { ...header, updated: turns.at(-1)?.time ?? header.started, ended, turns: turns.length };
}

export class Conversations {
  readonly folder: string;
  private readonly changed = new Listeners<string>();
  private readonly ended = new Listeners<string>();
  private readonly forgotten = new Listeners<readonly string[]>();
  /** A conversation's file was written or removed. `forget` waits for a promise that the listener returns. */
  readonly onChange = this.changed.add;
  /** A conversation that hooks recorded is over. It may be resumed, and end again. */
  readonly onEnded = this.ended.add;
  /** `forget` waits for a promise that the listener returns. */
  readonly onForgotten = this.forgotten.add;

  private readonly catalog: ConversationCatalog;
  private readonly queue = new Queue();
  private readonly settings: Settings;
  private readonly log: Logger;
  private upkeep: NodeJS.Timeout | undefined;

  constructor({ settings, log }: { settings: Settings; log: Logger }) {
    this.settings = settings;
    this.log = log;
    this.folder = join(settings.stateDir, "conversations");
    this.catalog = new ConversationCatalog(settings.stateDir, log);
  }

  /** Call it once the listeners are there, since expiry forgets conversations. */
  start(): void {
    const keepUp = () => this.unattended(this.keepUp());
    keepUp();
    this.upkeep = setInterval(keepUp, UPKEEP_MS).unref();
  }

  /** The latest first. */
  list(request: ConversationFilter & Paging): Paged<ConversationSummary> {
    return this.catalog.list(request);
  }

  ids(filter: ConversationFilter): string[] {
    return this.catalog.ids(filter);
  }

  summary(id: string): ConversationSummary | undefined {
    return this.catalog.get(id);
  }

  read(id: string): Conversation | undefined {
    const parsed = this.parse(id);
    if (!parsed) return undefined;
    const turns = parsed.turns.map(({ line: _line, ...turn }) => turn);
    return { ...summarize(parsed, this.catalog.get(id)?.ended ?? true), turns };
  }

  /** The latest conversation of this project or repository, in whichever host. */
  last(place: Place, exceptId?: string): Conversation | undefined {
    // Project and repository are queried apart, because only then can SQLite use each one's index by time.
    const halves = [
      { ...place, project: "" },
      { ...place, repository: "" },
    ];
    const [latest] = halves
      .flatMap((half) => this.catalog.find({ place: half }, { limit: 2 }))
      .filter(({ id }) => id !== exceptId)
      .sort((a, b) => b.updated.localeCompare(a.updated));
    return latest && this.read(latest.id);
  }

  /**
   * Records a turn that has just ended. It is on disk when this resolves. A hook offers it again if the daemon dies
   * before it answers, so a turn with the time and prompt of one that is there takes that one's place.
   */
  append(origin: Origin, given: Turn): Promise<void> {
    return this.queue.run(() => {
      const turn = masked(given);
      const kept = this.parse(origin.id);
      const turns: Turn[] = [...(kept?.turns ?? [])];
      const at = turns.findLastIndex(({ time, prompt }) => time === turn.time && prompt === turn.prompt);
      if (at < 0) turns.push(turn);
      else if (turn.answer) turns[at] = turn;
      return this.write(origin, kept, turns, false);
    });
  }

  /** Adds those turns of a whole conversation that are not yet there, and resolves with their number. */
  merge(origin: Origin, offered: readonly Turn[], { dryRun = false } = {}): Promise<number> {
    return this.queue.run(async () => {
      const kept = this.parse(origin.id);
      const clean: Turn[] = [];
      await inSlices(offered, (turn) => clean.push(masked(turn)));
      const { turns, changed } = merged(kept?.turns ?? [], clean);
      if (changed > 0 && !dryRun) await this.write(origin, kept, turns, this.catalog.get(origin.id)?.ended ?? true);
      return changed;
    });
  }

  end(id: string): Promise<void> {
    return this.queue.run(async () => {
      const known = this.catalog.get(id);
      if (!known || known.ended) return;
      this.catalog.put({ ...known, ended: true });
      this.unattended(this.ended.tell(id));
    });
  }

  /** Removes conversations for good, with all that other parts hold of them. An empty filter means all. */
  forget(filter: ConversationFilter): Promise<string[]> {
    return this.queue.run(async () => {
      const ids = this.catalog.ids(filter);
      await inSlices(ids, (id) => rmSync(this.fileOf(id), { force: true }));
      await this.dropped(ids);
      return ids;
    });
  }

  /** Resolves once the changes that are under way show in lists. */
  settled(): Promise<void> {
    return this.queue.drained();
  }

  async close(): Promise<void> {
    clearInterval(this.upkeep);
    this.upkeep = undefined;
    await this.queue.drained();
    this.catalog.close();
  }

  private fileOf(id: string): string {
    return join(this.folder, `${id}.md`);
  }

  private parse(id: string): ParsedConversation | undefined {
    try {
      const parsed = ID.test(id) ? parseConversation(readFileSync(this.fileOf(id), "utf8")) : undefined;
      return parsed && { ...parsed, id };
    } catch (error) {
      if (isAbsent(error)) return undefined;
      throw error;
    }
  }

  /** The file is replaced whole, so neither a crash nor a full disk can leave part of a turn. */
  private async write(origin: Origin, kept: ConversationHeader | undefined, turns: Turn[], ended: boolean) {
    const title = kept?.title || maskSecrets(origin.title ?? "") || (turns[0]?.prompt ?? "");
    const header: ConversationHeader = {
      id: origin.id,
      host: origin.host,
      project: kept?.project || origin.project,
      repository: kept?.repository || origin.repository,
      title: titleFrom(title),
      started: turns[0]?.time ?? "",
    };
    if (!existsSync(this.folder)) makePrivateFolder(this.folder);
    // One name serves every write, since they take turns. So a crash leaves at most one such file, which upkeep removes.
    const temporary = join(this.folder, TEMPORARY);
    await writeFile(temporary, formatConversation(header, turns), { mode: 0o600, flush: true });
    await rename(temporary, this.fileOf(origin.id));
    await syncFolder(this.folder);
    this.catalog.put(summarize({ ...header, turns }, ended));
    this.unattended(this.changed.tell(origin.id));
  }

  /** The rows go last, so that after a crash upkeep finds them without files and tells the listeners again. */
  private async dropped(ids: readonly string[]): Promise<void> {
    if (ids.length === 0) return;
    await Promise.all([...ids.map((id) => this.changed.tell(id)), this.forgotten.tell(ids)]);
    this.catalog.remove(ids);
  }

  /** Files are the truth: the user may have deleted some, or copied some in from another machine. */
  private async reconcile(): Promise<void> {
    const names = await readdir(this.folder).catch((error) => (isAbsent(error) ? [] : Promise.reject(error)));
    rmSync(join(this.folder, TEMPORARY), { force: true });
    const onDisk = new Set(names.filter((name) => name.endsWith(".md")).map((name) => name.slice(0, -3)));
    await this.dropped(this.catalog.ids({}).filter((id) => !onDisk.delete(id)));
    await inSlices(onDisk, (id) => {
      const parsed = this.parse(id);
      if (!parsed) return;
      this.catalog.put(summarize(parsed, true));
      this.unattended(this.changed.tell(id));
    });
  }

  private async keepUp(): Promise<void> {
    await this.queue.run(() => this.reconcile());
    if (!this.upkeep) return;
    const ago = (ms: number) => new Date(Date.now() - ms).toISOString();
    const { conversationDays } = this.settings;
    const expired = conversationDays > 0 && this.forget({ until: ago(conversationDays * DAY_MS) });
    await Promise.all([expired, ...this.catalog.open(ago(ABANDONED_MS)).map((id) => this.end(id))]);
  }

  private unattended(work: Promise<unknown>): void {
    work.catch((error) => this.log.error({ err: error }, "background work on conversations failed"));
  }
}
