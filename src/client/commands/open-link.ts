/** Puts a link to one of Hive's pages before the person. */
import { errorMessage } from "../../common/errors.ts";
import { hasDesktop } from "../relay/editor-link.ts";
import type { CommandContext } from "./command.ts";

async function tryBrowser(link: string, context: CommandContext): Promise<boolean> {
  try {
    const { openInBrowser } = await import("../browser.ts");
    await openInBrowser(link, context.settings().stateDir);
    return true;
  } catch (error) {
    process.stderr.write(`hive: Cannot start a browser (${errorMessage(error)}).\n`);
    return false;
  }
}

/** The link is printed where `print` asks for that, or where no browser starts. */
export async function openLink(context: CommandContext, link: string, page: string, print: boolean): Promise<void> {
  if (!print && hasDesktop(context.env) && (await tryBrowser(link, context))) {
    return context.print(`${page} opens in your browser. If it does not, run this again with --print.`);
  }
  process.stderr.write("Open this link on this machine. It works once, within two minutes.\n");
  context.print(link);
}
