/** The notebook's latest commits, as far as they tell who changed a file and which texts it has had. */
import type { ObjectId } from "../notebook/git/objects.ts";
import type { LogEntry, Remote } from "../notebook/remote/remote.ts";

const MAX_COMMITS = 500;

interface Version {
  id: ObjectId | undefined;
  entry: LogEntry;
}

export class RemoteHistory {
  /** Newest first. */
  private readonly versions = new Map<string, Version[]>();

  static async read(remote: Remote, commits: number, signal: AbortSignal): Promise<RemoteHistory> {
    const remoteHistory = new RemoteHistory();
    // A few more, as others may have published since the commits were counted.
    for (const entry of await remote.log(Math.min(commits + 8, MAX_COMMITS), signal)) {
      for (const { path, after } of entry.changes) {
        const versions = remoteHistory.versions.get(path) ?? [];
        versions.push({ id: after, entry });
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

  everHad(path: string, id: ObjectId): boolean {
    return this.versions.get(path)?.some((version) => version.id === id) ?? false;
  }

  /** The latest commit to a file. This machine's merge of another's change does not make the change its own. */
  lastChange(path: string, self: string): LogEntry | undefined {
    const entries = this.versions.get(path)?.map(({ entry }) => entry) ?? [];
    return entries.find(({ author }) => author !== self) ?? entries[0];
  }
}
