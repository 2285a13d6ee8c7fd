/** Hosts decide from these hints which calls run without a question. */
import { expect, it } from "vitest";
import { hive } from "../../support/parts.ts";

it("marks each tool as reading, adding or destroying, and says whether it reaches outside", async () => {
  const tools = (await hive()).parts().catalog.listTools({ name: "host", toolsets: ["vault", "notes", "editor"] });
  const marked = (hint) => tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);
  const stated = {
    readOnlyHint: expect.any(Boolean),
    destructiveHint: expect.any(Boolean),
    openWorldHint: expect.any(Boolean),
  };
  for (const { name, annotations } of tools) expect(annotations, name).toMatchObject(stated);

  const [reads, destroys] = [marked("readOnlyHint"), marked("destructiveHint")];
  expect(reads).toEqual(expect.arrayContaining(["vault_query", "vault_search", "session_briefing", "notes_log"]));
  expect(destroys).toEqual(expect.arrayContaining(["vault_delete", "vault_write", "vault_patch", "write_document"]));
  expect(destroys.filter((name) => reads.includes(name) || name === "vault_commit")).toEqual([]);
  expect(marked("openWorldHint").sort()).toEqual(["delegate_task", "notes_commit", "notes_pull", "open_document"]);
});
