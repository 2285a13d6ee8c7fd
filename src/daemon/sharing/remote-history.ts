/** The notebook's latest commits, as far as they tell who changed a file and which texts it has had. */
import type { ObjectId } from "../notebook/git/objects.ts";
import type { LogEntry, Remote } from "../notebook/remote/remote.ts";
import { idOf } from "./plain-text.ts";

const MAX_COMMITS = 500;

interface Version {
  id: ObjectId | undefined;
  created: boolean;
  entry: LogEntry;
}

export class RemoteHistory {
  /** Newest first. */
  private readonly versions = new Map<string, Version[]>();

  static async read(remote: Remote, commits: number, signal: AbortSignal): Promise<RemoteHistory> {
    const remoteHistory = new RemoteHistory();
    // A few more, as others may have published since the commits were counted.
    for (const entry of await remote.log(Math.min(commits + 8, MAX_COMMITS), signal)) {
      for (const { path, before, after } of entry.changes) {
        const versions = remoteHistory.versions.get(path) ?? [];
        versions.push({ id: after, created: before === undefined, entry });
        remoteHistory.versions.set(path, versions);
      }
    }
    return remoteHistory;
  }

  /** True if the notebook's file has had this text, later than it had `since`. */
  had(path: string, id: ObjectId, since: ObjectId | undefined): boolean {
    const found = this.versions.get(path)?.find((version) => version.id === id || version.id === since);
    return found?.id === id;
  }

  everHad(path: string, text: string): boolean {
    const id = idOf(text);
    return this.versions.get(path)?.some((version) => version.id === id) ?? false;
  }

  /**
   * Who is behind an arrival, and when. A new note is its creator's, whoever has changed it since.
   * This machine's merge of another's change does not make the change its own.
   */
  credit(path: string, self: string, isNew: boolean): { author: string; time: number } {
    const versions = this.versions.get(path) ?? [];
    const latest = versions.find(({ entry }) => entry.author !== self) ?? versions[0];
    const credited = isNew ? versions.find(({ created }) => created) : latest;
    return { author: credited?.entry.author ?? "another machine", time: latest?.entry.time ?? Date.now() / 1000 };
  }
}
