import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence texts of the packages that these bundled files come from. */
export function licenseNotices(bundledFiles: string[]): string {
  const packages = new Map<string, string>();
  for (const file of bundledFiles) {
    const [folder, name] = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file) ?? [];
    if (folder && name) packages.set(folder, name);
  }
  return [...packages]
    .map(([folder, name]) => {
      const texts = readdirSync(folder, { withFileTypes: true })
        .filter((entry) => entry.isFile() && /^(?:licen[cs]e|third.party.notices)/i.test(entry.name))
        .map((entry) => readFileSync(join(folder, entry.name), "utf8"));
      const text = texts.join("\n") || "See the package's own metadata.";
      return `== ${name} ==\n\n${text.trim()}\n`;
    })
    .sort()
    .join("\n");
}
