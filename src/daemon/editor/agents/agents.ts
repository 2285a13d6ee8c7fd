/** The callers that use the editor: each one's document and events. */
import { createHash } from "node:crypto";
import type { AccessRules } from "../../../common/protocol/daemon.ts";
import type { AgentInfo, DocumentInfo } from "../../../common/protocol/editor.ts";
import { Access } from "../../vault/access.ts";
import { type DocumentLocation, maySee } from "../access.ts";
import type { AgentDatabase } from "./database.ts";

const MAX_EVENTS = 50;
const MAX_AFFECTED = 100;
/** A caller without a session counts as connected for this long after a call. */
const QUIET_MS = 120_000;
/** How long after its last call a caller is expected back from a restart of the daemon. */
const RETURN_MS = 3_600_000;

export interface EditorEvent {
  event: string;
  data: { document: string; timestamp: string; sections_affected?: string[]; [field: string]: unknown };
  timestamp: string;
}

interface Saved {
  name: string;
  rules: readonly AccessRules[];
  /** The document that it last opened or read. */
  document: string | undefined;
  /** Until it opens a document, its reads follow the person. */
  opened: boolean;
  left: boolean;
  events: EditorEvent[];
}

export interface Agent extends Omit<Saved, "rules"> {
  /** Derived from the caller's id, which a tab never learns. */
  readonly key: string;
  access: Access;
  presentUntil: number;
  notify?: ((data: Record<string, unknown>) => void) | undefined;
  /** One for each poll_context that waits. */
  readonly waiting: Set<() => void>;
  /** A long section that it is part way through. */
  reading?: { section: string; print: string; next: number } | undefined;
}

export function editorEvent(event: string, document: string, fields: Record<string, unknown>): EditorEvent {
  const timestamp = new Date().toISOString();
  return { event, data: { ...fields, document, timestamp }, timestamp };
}

const keyOf = (id: string) => createHash("sha256").update(id).digest("base64url").slice(0, 16);

export class Agents {
  private readonly database: AgentDatabase;
  private readonly placeOf: (document: string) => DocumentLocation | undefined;
  private readonly changed: () => void;
  private loaded: Map<string, Agent> | undefined;

  constructor(database: AgentDatabase, placeOf: Agents["placeOf"], changed: () => void) {
    this.placeOf = placeOf;
    this.database = database;
    this.changed = changed;
  }

  /** Notes a call. `lasting` says that `left` will tell when this caller goes. */
  recordCall(caller: Pick<Agent, "name" | "access" | "notify"> & { id: string; lasting: boolean }): Agent {
    const { name, access, notify } = caller;
    const key = keyOf(caller.id);
    const agent = this.all.get(key) ?? {
      ...{ key, name, access, document: undefined, opened: false, left: true, presentUntil: 0 },
      events: [],
      waiting: new Set(),
    };
    const arrived = !isPresent(agent);
    const presentUntil = caller.lasting ? Number.POSITIVE_INFINITY : Date.now() + QUIET_MS;
    this.all.set(key, Object.assign(agent, { name, access, notify, presentUntil, left: false }));
    this.save(agent);
    if (arrived) this.changed();
    return agent;
  }

  leave(callerId: string): Agent | undefined {
    const agent = this.all.get(keyOf(callerId));
    if (!agent) return undefined;
    agent.left = true;
    this.save(agent);
    this.changed();
    return agent;
  }

  save({ key, name, access, document, opened, left, events }: Agent): void {
    const saved: Saved = { name, rules: access.layers, document, opened, left, events };
    const upsert =
      "INSERT INTO agents VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state, at = excluded.at";
    this.database.run(upsert, key, JSON.stringify(saved), Date.now());
  }

  /** An agent without a document may have had one, in a record that was lost. */
  get mayBeForgotten(): boolean {
    return this.database.wasDamaged;
  }

  get(key: string): Agent | undefined {
    return this.all.get(key);
  }

  /** What waits for an agent that has left goes to one of the same name, as which a restarted host comes back. */
  standsFor(agent: Agent, key: string): boolean {
    const meant = this.all.get(key);
    return agent.key === key || (meant?.name === agent.name && !isPresent(meant));
  }

  present(): Agent[] {
    return [...this.all.values()].filter(isPresent);
  }

  list(): AgentInfo[] {
    return this.present().map(({ key, name, waiting }) => ({ id: key, name, listening: waiting.size > 0 }));
  }

  /** The agents that work on this document, or follow the person, and may see it. */
  audience(info: DocumentInfo): Agent[] {
    return this.present().filter(
      (agent) => (!agent.opened || agent.document === info.id) && maySee(agent.access, info),
    );
  }

  raise(info: DocumentInfo, name: string, fields: Record<string, unknown>): void {
    const event = editorEvent(name, info.id, fields);
    for (const agent of this.audience(info)) {
      agent.events = queued(agent.events, event);
      this.save(agent);
      this.alert(agent, event);
    }
  }

  /** Oldest first. The policy applies to where each document is now, and a deleted one leaves no events. */
  eventsFor({ events, access }: Agent): EditorEvent[] {
    return events.filter(({ data }) => {
      const place = this.placeOf(data.document);
      return place !== undefined && maySee(access, place);
    });
  }

  /** A caret that moves is no reason to end a wait. */
  alert(agent: Agent, event: EditorEvent): void {
    agent.notify?.({ ...event });
    if (event.event !== "cursor_moved") for (const wake of [...agent.waiting]) wake();
  }

  /** Resolves at the next alert, after `ms`, or on abort. */
  wait(agent: Agent, ms: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        signal.removeEventListener("abort", wake);
        agent.waiting.delete(wake);
        this.changed();
        resolve();
      };
      const timer = setTimeout(wake, ms);
      signal.addEventListener("abort", wake);
      agent.waiting.add(wake);
      this.changed();
    });
  }

  private get all(): Map<string, Agent> {
    this.loaded ??= new Map(
      this.database
        .all<{ key: string; state: string; at: number }>("SELECT * FROM agents")
        .map(({ key, state, at }) => {
          const { rules, ...saved }: Saved = JSON.parse(state);
          return [key, { ...saved, key, access: new Access(rules), presentUntil: at + RETURN_MS, waiting: new Set() }];
        }),
    );
    return this.loaded;
  }
}

function isPresent({ left, presentUntil }: Agent): boolean {
  return !left && presentUntil > Date.now();
}

/** A run of bulk changes to a document is one event, and so is a run of renames, as typing makes, of one heading. */
function queued(events: EditorEvent[], next: EditorEvent): EditorEvent[] {
  const last = events.at(-1);
  if (last?.event === next.event && last.data.document === next.data.document) {
    const merged = (fields: object) => [...events.slice(0, -1), { ...next, data: { ...next.data, ...fields } }];
    if (next.event === "document_changed") {
      const affected = new Set([last, next].flatMap(({ data }) => data.sections_affected ?? []));
      return merged({ sections_affected: [...affected].slice(0, MAX_AFFECTED) });
    }
    if (next.event === "section_renamed" && last.data.section_id === next.data.section_id) {
      return merged({ old_heading: last.data.old_heading });
    }
  }
  return [...events, next].slice(-MAX_EVENTS);
}
