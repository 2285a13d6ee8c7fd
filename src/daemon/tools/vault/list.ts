import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { globFolder, listFolder, type ProjectSummary, summarizeProjects } from "../../vault/listing.ts";
import { optionalText, type Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";
import { page } from "./paging.ts";

const MAX_GLOB_MATCHES = 500;

export function projectLines(projects: readonly ProjectSummary[]): string[] {
  return projects.map(
    ({ name, notes, sections }) => `- **${name}** — ${notes} files, shortcuts: ${sections.join(", ") || "none"}`,
  );
}

export function listTool({ vault }: Pick<Services, "vault">): Tool {
  return defineTool({
    name: "vault_list",
    toolset: "vault",
    effect: "read",
    description: "List the projects, or a folder's contents, or the files that match a glob.",
    input: {
      project: optionalText("Omit, with path and pattern, to list the projects."),
      path: optionalText("A folder. '.' is the vault's top."),
      pattern: optionalText("A glob such as 'adr-*.md', matched at any depth."),
      offset: z.int().min(0).default(0),
    },
    aliases: { subpath: "path", folder: "path", glob: "pattern" },
    async run(args, { access, signal, budget }) {
      const listing = (title: string, lines: string[], empty: string, maxLines = 0) => {
        const room = budget - Buffer.byteLength(title);
        const { shown } = page(lines.join("\n"), { offset: args.offset, column: 0, maxLines, budget: room });
        return `# ${title}\n\n${shown || empty}`;
      };
      if (!args.project && !args.path && !args.pattern) {
        const projects = projectLines(await summarizeProjects(vault, access, signal));
        return listing("Vault Projects", projects, "No project folders. List the vault's top with path='.'.");
      }
      const location = vault.locate(args, access);
      if (location.kind === "absent")
        throw await vault.notFound(
          {
            ...location,
            spelt: location.spelt.replace(/\.md$/, ""),
            label: [args.project, args.path].filter(Boolean).join("/"),
          },
          access,
        );
      if (location.kind === "file")
        throw new HiveError("INVALID_REQUEST", `${location.label} is a file. Read it with vault_query.`);
      const title = `Files: ${location.label || "."}`;
      const bullets = (names: string[]) => names.map((name) => `- ${name}`);
      if (!args.pattern)
        return listing(title, bullets(await listFolder(vault, location.path, access)), "The folder is empty.");
      const found = await globFolder(vault, location.path, args.pattern, access, signal);
      return listing(title, bullets(found), `No file matches '${args.pattern}'.`, MAX_GLOB_MATCHES);
    },
  });
}
