/** A real browser on one side of the editor, and a real MCP client on the other. */
import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import { findChromium } from "../../bench/harness/chromium.ts";
import { sandbox } from "./sandbox.ts";

export const chromiumPath = findChromium();
if (!chromiumPath) console.warn("Skipping the browser tests: Chromium is not on PATH.");

/** With FIREFOX set to that program, the tests drive it over WebDriver BiDi in place of Chromium. */
const firefoxPath = process.env.FIREFOX;
export const hasBrowser = Boolean(firefoxPath || chromiumPath);

async function launch() {
  if (!firefoxPath) return chromium.launch({ executablePath: chromiumPath });
  // Later versions of Playwright send a command that Firefox ESR does not have.
  const { firefox } = await import("playwright-for-firefox");
  const firefoxUserPrefs = { "network.dns.disabled": true };
  return firefox.launch({ channel: "moz-firefox", executablePath: firefoxPath, firefoxUserPrefs });
}

/** `browser` holds options for Playwright's context, such as `colorScheme` or `viewport`. */
export async function editorSession({ files = {}, env = {}, git = false, browser: options = {} } = {}) {
  // As in a remote shell, Hive sees no desktop on any system, and so starts no browser of its own.
  const box = await sandbox({ files, git, env: { SSH_CONNECTION: "test", ...env } });
  const launching = launch();
  onTestFinished(async () => (await launching).close());
  const daemon = await box.serve();
  const agent = await box.relay();
  const context = await (await launching).newContext(options);
  context.setDefaultTimeout(20_000);

  async function link(note = undefined, flags = []) {
    const { code, stdout, stderr } = await box.run(["edit", "--print", ...flags, ...(note ? [note] : [])]);
    if (code !== 0 || !stdout.startsWith("http://")) throw new Error(`hive edit gave no link: ${stdout}${stderr}`);
    return stdout.trim();
  }

  /** A new tab, once it shows its document. */
  async function open(note = undefined, flags = []) {
    const [page, url] = await Promise.all([context.newPage(), link(note, flags)]);
    await page.goto(url);
    await page.waitForSelector("#path:not(:empty)", { state: "attached" });
    return page;
  }

  return { box, daemon, agent, context, link, open };
}
