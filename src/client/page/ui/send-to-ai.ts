import type { AgentInfo, TabMessage } from "../../../common/protocol/editor.ts";
import type { PageContext } from "../context.ts";
import type { SharedText } from "../sync/shared-text.ts";
import { element, openForm, part } from "./dom.ts";

const QUOTED_CHARACTERS = 600;

const labelOf = ({ name, listening }: AgentInfo) => (listening ? `${name} (listening)` : name);

/** Shows who is connected, and returns the command that sends them the selection, or else the caret's line. */
export function createSendToAi(host: PageContext, shared: () => SharedText | undefined): () => void {
  const { connection, view } = host;
  const delivery = part("delivery");
  const undelivered = new Map<string, TabMessage>();
  let agents: AgentInfo[] = [];

  function showAgents(present: AgentInfo[]): void {
    agents = present;
    part("agents").textContent = agents.map(labelOf).join(", ") || "No assistant";
  }

  connection.onMessage((message) => {
    if (message.type === "agents") showAgents(message.agents);
    else if (message.type === "delivered" && undelivered.delete(message.id))
      delivery.textContent = `✓ Delivered to ${message.agent}`;
    else if (message.type === "refused" && message.what === "ask") {
      // The daemon refuses a request at once, so a refusal belongs to the latest one.
      undelivered.delete([...undelivered.keys()].at(-1) ?? "");
      delivery.textContent = "Not delivered";
    }
  });
  // A request, or its acknowledgement, may have been lost with the connection. The daemon ignores repeats.
  connection.onState(() => {
    for (const ask of undelivered.values()) connection.send(ask);
  });

  return () => {
    const text = shared();
    if (!text) return;
    const passage = () => {
      const { main } = view.state.selection;
      const { from, to } = main.empty ? view.state.doc.lineAt(main.head) : main;
      return { from: text.toConfirmed(from), text: view.state.sliceDoc(from, to) };
    };
    const selected = passage().text;
    const quote = selected.length > QUOTED_CHARACTERS ? `${selected.slice(0, QUOTED_CHARACTERS)}…` : selected;
    const instruction = element("textarea", { autofocus: true, rows: 3, placeholder: "Optional. Enter sends." });
    const ordered = agents.toSorted((a, b) => Number(b.listening) - Number(a.listening));
    const agent = element("select", {}, ...ordered.map((one) => new Option(labelOf(one), one.id)));
    const fields: Node[] = [element("label", {}, "Instruction", instruction)];
    if (quote) fields.unshift(element("blockquote", {}, quote));
    if (agents.length > 1) fields.push(element("label", {}, "Assistant", agent));
    if (!agents.some(({ listening }) => listening))
      fields.push(element("p", { className: "hint" }, "No assistant is listening now. Ask yours to check the editor."));

    const form = openForm("Send to AI", "Send", fields, () => {
      if (shared() !== text) throw new Error("Another document is open now. Select the passage again.");
      if (!selected && !instruction.value.trim()) throw new Error("Select some text, or write an instruction.");
      const id = crypto.randomUUID();
      const ask: TabMessage = {
        type: "ask",
        id,
        document: text.id,
        version: text.version,
        from: passage().from,
        text: selected,
        instruction: instruction.value.trim(),
        agent: ordered.length > 1 ? agent.value : null,
      };
      if (!connection.send(ask)) throw new Error("Hive is not connected. Send it again when it is.");
      undelivered.set(id, ask);
      delivery.textContent = `Waiting for ${ordered.find((one) => one.id === agent.value)?.name ?? "an assistant"}…`;
    });
    instruction.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      form.requestSubmit();
    };
  };
}
