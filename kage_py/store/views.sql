-- What format 2 adds for telling content from views. It follows schema.sql, or the tables of format 1.
-- A queued link that is held waits until it is released: see Hold in guards/views/verdicts.py.
ALTER TABLE frontier ADD COLUMN held INTEGER NOT NULL DEFAULT 0;
DROP INDEX IF EXISTS frontier_queue;
DROP INDEX IF EXISTS frontier_open;
CREATE INDEX frontier_queue ON frontier (held, depth, rank) WHERE state = 'queued';
CREATE INDEX frontier_open ON frontier (held, depth, rank)
    WHERE state = 'queued' OR state = 'active' OR findings NOT NULL;
-- Evidence: hashes of what has been shown or tried, the first page with a hash, the parameters in its links,
-- the blank pages of calendars, and how often a look found something.
CREATE TABLE shown (hash INTEGER PRIMARY KEY);
CREATE TABLE originals (hash INTEGER PRIMARY KEY, key TEXT NOT NULL, note INTEGER NOT NULL);
CREATE INDEX originals_key ON originals (key);
CREATE TABLE offers (key TEXT PRIMARY KEY, hashes TEXT NOT NULL);
CREATE TABLE blanks (key TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE tallies (name TEXT PRIMARY KEY, looks INTEGER NOT NULL, finds INTEGER NOT NULL) WITHOUT ROWID;
