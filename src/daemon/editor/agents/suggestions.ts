/** Takes the person's decisions on suggestions to the agents that made them. */
import type { Decision } from "../../../common/protocol/editor.ts";
import { maySee } from "../access.ts";
import type { Documents } from "../documents/documents.ts";
import type { LiveDocument } from "../documents/live-document.ts";
import type { Outcome } from "../documents/outcomes.ts";
import type { Agent, Agents, EditorEvent } from "./agents.ts";

function eventOf({ id, document, accepted, old, new: fresh, at }: Outcome): EditorEvent {
  const timestamp = new Date(at).toISOString();
  const data = { suggestion_id: id, old_text: old, new_text: fresh, document, timestamp };
  return { event: accepted ? "suggestion_accepted" : "suggestion_rejected", data, timestamp };
}

export class Suggestions {
  constructor(
    private readonly documents: Documents,
    private readonly agents: Agents,
  ) {}

  decide(document: LiveDocument, ids: readonly string[], decision: Decision, tabs: (string | undefined)[]): void {
    for (const outcome of document.decide(ids, decision, tabs)) {
      for (const agent of this.agents.present())
        if (this.isFor(agent, outcome)) this.agents.alert(agent, eventOf(outcome));
    }
  }

  /** The outcomes that this agent has yet to learn, oldest first. */
  waitingFor(agent: Agent): { id: string; event: EditorEvent }[] {
    return this.documents.outcomes
      .byAuthor(agent.name)
      .filter((outcome) => this.isFor(agent, outcome))
      .map((outcome) => ({ id: outcome.id, event: eventOf(outcome) }));
  }

  learnt(ids: readonly string[]): void {
    this.documents.outcomes.forget(ids);
  }

  private isFor(agent: Agent, outcome: Outcome): boolean {
    const place = this.documents.entry(outcome.document);
    return place !== undefined && maySee(agent.access, place) && this.agents.standsFor(agent, outcome.agent);
  }
}
