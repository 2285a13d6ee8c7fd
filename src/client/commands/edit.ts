import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { fieldsOf, parseFields } from "../../common/json.ts";
import { callTool, printReply } from "./call-tool.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";
import { openLink } from "./open-link.ts";

/** A path that exists relative to the working directory wins over a note of the same name. */
function sourceOf(note: string | undefined): string | undefined {
  return note && existsSync(note) && statSync(note).isFile() ? resolve(note) : note;
}

/** The editor's tools fail in JSON. */
function forPeople(text: string): string {
  const { message } = fieldsOf(parseFields(text).error);
  return typeof message === "string" ? message : text;
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("[note]", "A note of the vault or the notebook, or a URL")
    .option("--print", "Print the link instead of opening it");
  addSettingFlags(command, ["vaultPath", "readOnly", "hiddenPaths", "writablePaths", ...INSTANCE]).action(
    async (note: string | undefined, options: { print?: true }) => {
      const links: string[] = [];
      const args = { source: sourceOf(note), show: true };
      const reply = await callTool(context, "open_document", args, { onLink: (link) => links.push(link) });
      const link = links.at(-1);
      if (reply.isError || !link) return printReply(context, { ...reply, texts: reply.texts.map(forPeople) });
      await openLink(context, link, "The editor", options.print === true);
    },
  );
};
