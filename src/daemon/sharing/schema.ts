/** The tables of a shared folder's database, as a list of migrations. */

const FIRST = `
  CREATE TABLE bases (path TEXT PRIMARY KEY, local TEXT NOT NULL, remote TEXT NOT NULL, text TEXT NOT NULL);
  CREATE TABLE news (path TEXT PRIMARY KEY, kind TEXT NOT NULL, author TEXT NOT NULL, time TEXT NOT NULL);
  CREATE TABLE allowed (path TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (path, digest));
  CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);`;

const LOSSES_AND_PAST = `
  CREATE TABLE losses (path TEXT PRIMARY KEY, time INTEGER NOT NULL, held INTEGER NOT NULL, text TEXT NOT NULL);
  CREATE TABLE past (path TEXT NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (path, id));
  CREATE INDEX past_by_time ON past (time);
  INSERT OR REPLACE INTO losses
    SELECT loss.value ->> 'path', loss.value ->> 'time',
      (SELECT count(*) FROM bases) + json_array_length(facts.value), loss.value ->> 'text'
    FROM facts, json_each(facts.value) AS loss WHERE name = 'losses';
  DELETE FROM facts WHERE name = 'losses';`;

/** A folder that was paused for git gets an identity that no folder has, so the next scan takes it for a copy. */
const SEEN_AND_SUSPECTS = `
  CREATE TABLE seen (path TEXT PRIMARY KEY, id TEXT, lost INTEGER NOT NULL);
  CREATE TABLE unsent (path TEXT NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (path, id));
  CREATE INDEX unsent_by_time ON unsent (time);
  CREATE TABLE suspects (path TEXT PRIMARY KEY, change TEXT NOT NULL, text TEXT, trusted TEXT);
  INSERT INTO seen SELECT path, local, 0 FROM bases;
  INSERT INTO facts SELECT 'folderIdentity', '"unknown"' FROM facts WHERE name = 'question' AND value ->> 'about' = 'git';
  UPDATE facts SET value = json_set(value, '$.about', 'local') WHERE name = 'question' AND value ->> 'about' = 'git';
  DELETE FROM facts WHERE name IN ('gitMark', 'pullMark');`;

export const MIGRATIONS = [FIRST, LOSSES_AND_PAST, SEEN_AND_SUSPECTS];
