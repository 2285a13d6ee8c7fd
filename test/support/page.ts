/** What a person does in the editor's page, and what they see there. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";

export const textOf = (page) =>
  page.locator("#editor .cm-line").evaluateAll((lines) => lines.map((line) => line.textContent).join("\n"));
export const shows = (page, text) => expect.poll(() => textOf(page)).toBe(text);
export const says = (page, selector, text) =>
  expect.poll(() => page.locator(selector).allTextContents()).toContain(text);
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

export async function fromMenu(page, name) {
  await press(page, "Menu");
  await page.locator("#menu").getByText(name, { exact: true }).click();
}

export async function caretAfter(page, line) {
  await page.locator("#editor .cm-line", { hasText: line }).click({ position: { x: 5, y: 5 } });
  await page.keyboard.press("End");
}

/** Does not wait for the list, or for the note. */
export async function quickOpen(page, name, key = "Enter") {
  await page.keyboard.press("ControlOrMeta+p");
  await page.keyboard.insertText(name);
  await page.keyboard.press(key);
}

export async function succeeds(agent, tool, args = {}) {
  const result = await agent.call(tool, args);
  expect(result.isError, result.text).toBeFalsy();
  return JSON.parse(result.text);
}

/** The rules of axe that the page breaks as it stands, each with its elements. */
export async function axeViolations(page) {
  await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  await page.evaluate(
    "Promise.allSettled(document.getAnimations().filter((a) => a.effect.getTiming().iterations === 1).map((a) => a.finished)).then(() => {})",
  );
  return page.evaluate(`axe.run({ preload: false }).then(({ violations }) =>
    violations.flatMap(({ id, nodes }) => nodes.map(({ target, failureSummary }) => [id, target, failureSummary].join(" "))))`);
}

/** Passes messages on in their order, each no sooner than `delayMs` after it came. */
function delaying(delayMs, pass) {
  let passed = Promise.resolve();
  return (text) => {
    const delay = delayMs();
    const due = delay > 0 && sleep(delay);
    passed = passed.then(() => due).then(() => pass(text));
  };
}

/** Stands between a page and the daemon, so that a test can delay messages, hold back the page's, or cut the line. */
export async function intercept(context) {
  const line = {
    delayMs: () => 0,
    holding: false,
    losing: undefined,
    lost: 0,
    forgetVersion: false,
    cut: undefined,
    lastResult: undefined,
  };
  await context.routeWebSocket(/./, (page) => {
    const daemon = page.connectToServer();
    const delayMs = () => line.delayMs();
    const toDaemon = delaying(delayMs, (text) => daemon.send(text));
    line.cut = () => Promise.all([page.close(), daemon.close()]);
    daemon.onMessage(
      delaying(delayMs, (text) => {
        page.send(text);
        line.lastResult = JSON.parse(text).result ?? line.lastResult;
      }),
    );
    page.onMessage((text) => {
      const message = JSON.parse(text);
      if (line.forgetVersion && message.type === "join") message.version = undefined;
      if (message.type === line.losing) line.lost++;
      else if (!line.holding || message.type !== "push") toDaemon(JSON.stringify(message));
    });
  });
  return line;
}
