/** Writes links to files of the vault. */

/** A wikilink has no way to escape these. */
export const UNFIT_FOR_WIKILINK = /[#^[\]|]/;

export function markdownLink(label: string, path: string): string {
  const escaped = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return `[${label.replace(/[[\]\\]/g, "\\$&")}](${path.replace(/[ #%()<>?[\]^|]/g, escaped)})`;
}
