/** What a briefing says of sharing. */

import type { ShareReport } from "../../../common/protocol/daemon.ts";
import { shareItems } from "../../../common/protocol/share-report.ts";
import type { Sharing } from "../../sharing/sharing.ts";
import type { Access } from "../../vault/access.ts";
import { type Block, clip } from "../memory/briefing-reply.ts";
import { oneLine } from "../vault/health/format.ts";
import { shareReports } from "./reports.ts";

const LISTED = 3;
const AUTHOR_BYTES = 80;

type Source = Pick<Sharing, "list" | "takeNews">;

/** Folders that wait for an answer come first, then the project's own. */
export function sharingBlock(sharing: Source, access: Access, project = ""): Block {
  const isOwn = (folder: string) => `${folder}/`.startsWith(`${project}/`) || project.startsWith(`${folder}/`);
  const urgency = ({ question, folder }: ShareReport) => (question ? 2 : 0) + (isOwn(folder) ? 1 : 0);
  const items = shareReports(sharing, access)
    .sort((a, b) => urgency(b) - urgency(a))
    .flatMap((share) => shareItems(share, isOwn(share.folder) ? LISTED : 1));
  return { title: "Sharing", items: items.map((item) => clip(item, 500)), share: 0.15 };
}

/** Uses the news up, so its first line sums up what the room may cut. */
export function newsBlock(sharing: Source, access: Access, project: string): Block {
  const news = sharing.takeNews(project, access).sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const authors = [...new Set(news.map(({ author }) => clip(author, AUTHOR_BYTES)))].join(", ");
  const summary = `${news.length} since this machine's last briefing, by ${authors}:`;
  const lines = news.map(
    ({ path, kind, author, time }) =>
      `- ${path} ${kind} by ${clip(author, AUTHOR_BYTES)}, ${time.slice(0, 16).replace("T", " ")} UTC`,
  );
  const items = news.length > 0 ? [summary, ...lines].map((line) => clip(oneLine(line))) : [];
  return { title: "Changes From Other Machines", items, share: 0.15 };
}
