/** What the person sent with "Send to AI". Each waits, across restarts, until one agent has taken it. */
import { HiveError } from "../../../common/errors.ts";
import { type DocumentLocation, maySee } from "../access.ts";
import type { Agent, Agents, EditorEvent } from "./agents.ts";
import type { AgentDatabase } from "./database.ts";

const MAX_WAITING = 500;

export interface Ask {
  id: string;
  place: DocumentLocation;
  event: EditorEvent;
}

export class UserRequests {
  constructor(
    private readonly database: AgentDatabase,
    private readonly agents: Agents,
    private readonly placeOf: (document: string) => DocumentLocation | undefined,
    private readonly delivered: (id: string, agent: string) => void,
  ) {}

  /** With no addressee it goes to the first agent that polls and may see the document. Adding it again is harmless. */
  add(ask: Ask, addressee: string | null): void {
    const earlier = this.database.get<{ taker: string | null }>("SELECT taker FROM asks WHERE id = ?", ask.id);
    if (earlier) {
      if (earlier.taker !== null) this.delivered(ask.id, earlier.taker);
      return;
    }
    const chosen = addressee === null ? undefined : this.agents.get(addressee);
    if (addressee !== null && !(chosen && maySee(chosen.access, ask.place))) {
      throw new HiveError("FORBIDDEN", "That agent is gone, or may not see this document. Pick another.");
    }
    if (this.database.all("SELECT 1 FROM asks WHERE taker IS NULL").length >= MAX_WAITING) {
      throw new HiveError("BUSY", `${MAX_WAITING} requests are waiting. Ask your assistant to call poll_context.`);
    }
    this.database.run("INSERT INTO asks VALUES (?, ?, ?, NULL, ?)", ask.id, addressee, JSON.stringify(ask), Date.now());
    const elsewhere = (agent: Agent) => Number(agent.document !== ask.event.data.document);
    const able = chosen ? [chosen] : this.agents.present().filter((agent) => maySee(agent.access, ask.place));
    for (const agent of able.sort((a, b) => elsewhere(a) - elsewhere(b))) this.agents.alert(agent, ask.event);
  }

  /** Oldest first. The policy applies to where the document is now. */
  waitingFor(agent: Agent): Ask[] {
    const select = "SELECT ask, agent AS addressee FROM asks WHERE taker IS NULL ORDER BY rowid";
    return this.database
      .all<{ ask: string; addressee: string | null }>(select)
      .filter(({ addressee }) => addressee === null || this.agents.standsFor(agent, addressee))
      .map(({ ask }): Ask => JSON.parse(ask))
      .filter(({ place, event }) => maySee(agent.access, this.placeOf(event.data.document) ?? place));
  }

  withdraw(id: string): void {
    this.database.run("DELETE FROM asks WHERE id = ? AND taker IS NULL", id);
  }

  hand({ id }: Ask, agent: Agent): void {
    this.database.run("UPDATE asks SET ask = NULL, taker = ?, at = ? WHERE id = ?", agent.name, Date.now(), id);
    this.delivered(id, agent.name);
  }
}
