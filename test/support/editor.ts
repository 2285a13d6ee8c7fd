/** The editor in this process: agents call its tools, and a tab is a stand-in that speaks the page's protocol. */
import { randomUUID } from "node:crypto";
import { ChangeSet, Text } from "@codemirror/state";
import { expect, vi } from "vitest";
import { hive } from "./parts.ts";

export const PLAN = "# Plan\nintro\n\n## Goals\nship the editor\n\n## Risks\nnone yet\n";

const until = (check) => vi.waitFor(check, { timeout: 10_000, interval: 5 });

function attach(daemonEditor, rules) {
  const heard = [];
  /** The ids of the open questions. As in the page, one that comes again is still one question. */
  const open = new Set();
  const clientID = randomUUID();
  const shown = { document: "", version: 0, text: Text.empty };
  const access = rules ? [{ readOnly: false, hiddenPaths: [], writablePaths: [], ...rules }] : [];
  const attachment = daemonEditor.attach((message) => {
    heard.push(message);
    if (message.type === "question") open.add(message.question.id);
    if (message.type === "settled") open.delete(message.id);
    if (message.type === "document") {
      Object.assign(shown, { document: message.info.id, version: message.version });
      shown.text = Text.of(message.text.split("\n"));
    }
    if (message.type !== "updates" || message.version !== shown.version) return;
    for (const { changes } of message.updates) shown.text = ChangeSet.fromJSON(changes).apply(shown.text);
    shown.version += message.updates.length;
  }, access);
  const at = () => ({ document: shown.document, version: shown.version });
  let requests = 0;

  const tab = {
    ...attachment,
    heard,
    at,
    text: () => shown.text.toString(),
    /** Takes the first message of a type, once there is one. */
    next: (type, fits = (_message) => true) =>
      until(() => {
        const index = heard.findIndex((message) => message.type === type && fits(message));
        expect(index, `a message of type ${type}`).not.toBe(-1);
        return heard.splice(index, 1)[0];
      }),
    /** Its reply also shows that everything sent before it has been acted on. */
    request(method, params = {}) {
      const id = ++requests;
      attachment.receive({ type: "request", id, method, params });
      return tab.next("reply", (reply) => reply.id === id);
    },
    send(message) {
      attachment.receive(message);
      return tab.request("listScratch");
    },
    async open(path) {
      const { result } = await tab.request("openNote", { path });
      await tab.send({ type: "join", document: result.id });
      return tab;
    },
    push(find, insert) {
      const from = tab.text().indexOf(find);
      const changes = ChangeSet.of({ from, to: from + find.length, insert }, shown.text.length).toJSON();
      return { ...at(), updates: [{ clientID, changes }] };
    },
    type: (find, insert) => tab.send({ type: "push", ...tab.push(find, insert) }),
    select(text) {
      const anchor = tab.text().indexOf(text);
      return tab.send({ type: "cursor", ...at(), anchor, head: anchor + text.length, typed: false });
    },
    ask: (id, text, agent = null) =>
      tab.send({ type: "ask", id, ...at(), from: tab.text().indexOf(text), text, instruction: "shorten", agent }),
    /** Answers the next open question, after `meanwhile`, and returns it. */
    async answer(answer, meanwhile = () => {}) {
      const { question } = await tab.next("question", (message) => open.has(message.question.id));
      await meanwhile();
      await tab.send({ type: "answer", id: question.id, answer });
      return question;
    },
  };
  return tab;
}

export async function editor({ files = { "plan.md": PLAN, "other.md": "# Other\ntext\n" }, ...options } = {}) {
  const box = await hive({ files, ...options });
  const daemonEditor = () => box.parts().editor;
  /** A caller whose replies are parsed. */
  function agent(id, more) {
    const call = box.as(id, more);
    return async (...args) => JSON.parse((await call(...args)).text);
  }
  const connect = (rules) => attach(daemonEditor(), rules);
  return {
    ...box,
    daemonEditor,
    agent,
    ann: agent("ann"),
    connect,
    tab: (path = "plan.md", rules) => connect(rules).open(path),
  };
}
