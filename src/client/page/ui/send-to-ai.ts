import type { AgentInfo, TabMessage } from "../../../common/protocol/editor.ts";
import { startOf } from "../../../common/wording.ts";
import type { PageContext } from "../context.ts";
import type { SharedText } from "../sync/shared-text.ts";
import { button, card, element, openForm, part } from "./dom.ts";

const QUOTED_CHARACTERS = 600;

type Ask = Extract<TabMessage, { type: "ask" }>;

interface Undelivered {
  ask: Ask;
  /** Who was there to take it when it was sent. */
  awaited: AgentInfo | undefined;
  /** The card that says why it does not arrive. */
  notice?: HTMLElement | undefined;
}

const labelOf = ({ name, listening }: AgentInfo) => (listening ? `${name} (listening)` : name);

/** Sends passages to assistants, and follows each until it has arrived. */
class SendToAi {
  private readonly undelivered = new Map<string, Undelivered>();
  private agents: AgentInfo[] = [];
  /** An instruction that was written and not sent. */
  private draft = "";

  constructor(
    private readonly host: PageContext,
    private readonly shared: () => SharedText | undefined,
  ) {
    host.connection.onMessage((message) => {
      if (message.type === "agents") this.showAgents(message.agents);
      else if (message.type === "delivered" && this.forget(message.id)) this.say(`✓ Delivered to ${message.agent}`);
      else if (message.type === "refused" && message.what === "ask") {
        // The daemon refuses a request at once, so a refusal belongs to the latest one.
        const latest = [...this.undelivered.values()].at(-1);
        if (latest) this.offerBack(latest, `Your request was not sent. ${message.message}`);
      }
    });
    // A request, or its acknowledgement, may have been lost with the connection. The daemon ignores repeats.
    host.connection.onState(() => {
      for (const { ask, notice } of this.undelivered.values()) if (!notice) host.connection.send(ask);
    });
  }

  /** Asks about the selection, or else the caret's line. */
  open(): void {
    const text = this.shared();
    if (!text) return;
    const { state } = this.host.view;
    const { from, to } = state.selection.main.empty
      ? state.doc.lineAt(state.selection.main.head)
      : state.selection.main;
    this.compose({
      document: text.id,
      version: text.version,
      from: text.toConfirmed(from),
      text: state.sliceDoc(from, to),
    });
  }

  private compose(passage: Pick<Ask, "document" | "version" | "from" | "text">): void {
    const { text: selected } = passage;
    const quote = selected.length > QUOTED_CHARACTERS ? `${startOf(selected, QUOTED_CHARACTERS)}…` : selected;
    const instruction = element("textarea", {
      autofocus: true,
      rows: 3,
      placeholder: "Optional. Enter sends.",
      value: this.draft,
    });
    const ordered = this.agents.toSorted((a, b) => Number(b.listening) - Number(a.listening));
    const agent = element("select", {}, ...ordered.map((one) => new Option(labelOf(one), one.id)));
    const fields: Node[] = [element("label", {}, "Instruction", instruction)];
    if (quote) fields.unshift(element("blockquote", { tabIndex: 0 }, quote));
    if (ordered.length > 1) fields.push(element("label", {}, "Assistant", agent));
    if (!ordered.some(({ listening }) => listening))
      fields.push(element("p", { className: "hint" }, "No assistant is listening now. Ask yours to check the editor."));

    const form = openForm("Send to AI", "Send", fields, () => {
      if (!selected && !instruction.value.trim()) throw new Error("Select some text, or write an instruction.");
      const id = crypto.randomUUID();
      const addressee = ordered.length > 1 ? agent.value : null;
      const ask: Ask = { ...passage, type: "ask", id, instruction: instruction.value.trim(), agent: addressee };
      if (!this.host.connection.send(ask))
        throw new Error("Hive cannot take it now. Send it again when it is connected.");
      const awaited = ordered.find((one) => one.id === agent.value);
      this.undelivered.set(id, { ask, awaited });
      this.draft = "";
      this.say(`Waiting for ${awaited?.name ?? "an assistant"}…`);
      this.showAgents(this.agents);
    });
    instruction.oninput = () => {
      this.draft = instruction.value;
    };
    instruction.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      form.requestSubmit();
    };
  }

  private showAgents(present: AgentInfo[]): void {
    this.agents = present;
    part("agents").textContent = present.map(labelOf).join(", ") || "No assistant";
    for (const request of this.undelivered.values()) {
      const { awaited, notice } = request;
      if (!awaited || notice || present.some(({ id }) => id === awaited.id)) continue;
      this.offerBack(request, `${awaited.name} has left without taking your request.`);
    }
  }

  private offerBack(request: Undelivered, why: string): void {
    const { ask } = request;
    const withdraw = () => {
      this.host.connection.send({ type: "withdraw", id: ask.id });
      this.forget(ask.id);
      this.say("");
    };
    const again = () => {
      withdraw();
      this.draft = ask.instruction;
      this.compose(ask);
    };
    const quote = element("blockquote", { tabIndex: 0 }, ask.instruction || startOf(ask.text, QUOTED_CHARACTERS));
    request.notice?.remove();
    request.notice = card(
      why,
      quote,
      element("footer", {}, button("Withdraw", withdraw), button("Send again…", again)),
    );
    this.say("Not delivered");
  }

  private forget(id: string): boolean {
    this.undelivered.get(id)?.notice?.remove();
    return this.undelivered.delete(id);
  }

  private say(text: string): void {
    part("delivery").textContent = text;
  }
}

/** Shows who is connected, and returns the command that sends them a passage. */
export function createSendToAi(host: PageContext, shared: () => SharedText | undefined): () => void {
  const sender = new SendToAi(host, shared);
  return () => sender.open();
}
