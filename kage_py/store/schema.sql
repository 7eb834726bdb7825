-- The current crawl: every page and linked file that it has heard of, every asset, and what went wrong.
CREATE TABLE frontier (
    key TEXT PRIMARY KEY, url TEXT NOT NULL, depth INTEGER NOT NULL, rank INTEGER NOT NULL,
    referrer TEXT NOT NULL, seed INTEGER NOT NULL, state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '', detail TEXT NOT NULL DEFAULT '',
    revocable INTEGER NOT NULL DEFAULT 0, -- refused for the link that it was found in, so another link may let it in
    barrier TEXT, -- the login, challenge or refusal that it answered with
    findings TEXT, -- its links, until the visits before it have ended
    cause INTEGER NOT NULL DEFAULT 0 -- of the reason: see reasons.py
) WITHOUT ROWID;
-- TrapDetector: hashes of what pages have shown, and for how many URLs each family has shown nothing new.
CREATE TABLE said (hash INTEGER PRIMARY KEY);
CREATE TABLE families (name TEXT PRIMARY KEY, barren INTEGER NOT NULL) WITHOUT ROWID;
-- ScopeExtensions: links out of the scope that may be followed, and how many more from there.
CREATE TABLE guests (key TEXT PRIMARY KEY, hops INTEGER NOT NULL) WITHOUT ROWID;
-- Where seeds redirected to, for --travel.
CREATE TABLE landings (url TEXT, replaced TEXT, UNIQUE (url, replaced));
-- URLs that only --script-links has found.
CREATE TABLE guesses (key TEXT PRIMARY KEY) WITHOUT ROWID;
-- AssetQueue.
CREATE TABLE wanted (
    key TEXT NOT NULL UNIQUE, url TEXT NOT NULL, role TEXT NOT NULL, referrer TEXT NOT NULL,
    encoding TEXT NOT NULL, written TEXT NOT NULL, depth INTEGER NOT NULL, state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '', detail TEXT NOT NULL DEFAULT '', cause INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX wanted_queue ON wanted (state) WHERE state = 'queued';
CREATE TABLE warnings (
    url TEXT, reason TEXT, detail TEXT, cause INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (url, reason, detail)
) WITHOUT ROWID;
-- The attributes of CrawlState.

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE exchanges (
    id INTEGER PRIMARY KEY, date TEXT NOT NULL, method TEXT NOT NULL, url TEXT NOT NULL,
    request_headers TEXT NOT NULL, request_body TEXT, status INTEGER NOT NULL, status_line TEXT NOT NULL,
    headers TEXT NOT NULL, body TEXT NOT NULL, size INTEGER NOT NULL, crawl INTEGER NOT NULL, shared INTEGER NOT NULL,
    first_crawl INTEGER NOT NULL, -- `crawl` is the last one in which the server confirmed it
    revalidates INTEGER NOT NULL
);
CREATE INDEX exchanges_url ON exchanges (url, crawl);

-- The last good copy of everything, across crawls. Pages and files share one space of keys, assets have another.
CREATE TABLE resources (
    is_asset INTEGER NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL, base TEXT NOT NULL, mime TEXT NOT NULL,
    body TEXT NOT NULL, size INTEGER NOT NULL, encoding TEXT NOT NULL, traits TEXT NOT NULL, whole INTEGER NOT NULL,
    offered_name TEXT NOT NULL, flaws TEXT NOT NULL, crawl INTEGER NOT NULL, PRIMARY KEY (is_asset, key)
) WITHOUT ROWID;
-- Which assets each resource names.
CREATE TABLE needs (is_asset INTEGER, owner TEXT, asset TEXT, PRIMARY KEY (is_asset, owner, asset)) WITHOUT ROWID;
CREATE INDEX needs_asset ON needs (asset);
CREATE TABLE aliases (
    key TEXT PRIMARY KEY, target TEXT NOT NULL, anchor TEXT NOT NULL, permanent INTEGER NOT NULL
) WITHOUT ROWID;
-- Assets that the site says it does not have.
CREATE TABLE missing (key TEXT PRIMARY KEY) WITHOUT ROWID;
-- PageStatuses: earlier pages and files that the last crawl did not save anew. `home` is where one has moved to.
CREATE TABLE fates (
    key TEXT PRIMARY KEY, kind TEXT NOT NULL, fate TEXT NOT NULL, spelling TEXT, home TEXT,
    is_read INTEGER NOT NULL DEFAULT 0, is_removed INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX fates_spelling ON fates (spelling);
CREATE INDEX fates_unread ON fates (is_read, fate);
-- Rollback: pages and stylesheets replaced since the mirror was last written, with a JSON list of their assets.
CREATE TABLE earlier AS SELECT *, '' AS assets FROM resources;
CREATE UNIQUE INDEX earlier_key ON earlier (is_asset, key);

-- The files in the mirror that are ours to replace, and those among them that only a manifest told us of.
CREATE TABLE owned (file TEXT PRIMARY KEY, sha256 TEXT) WITHOUT ROWID;
CREATE TABLE inherited (file TEXT PRIMARY KEY, is_asset INTEGER, key TEXT, entry TEXT) WITHOUT ROWID;
CREATE INDEX inherited_key ON inherited (is_asset, key);
-- What the user has deleted from the mirror, and does not want back.
CREATE TABLE deleted (is_asset INTEGER, key TEXT, PRIMARY KEY (is_asset, key)) WITHOUT ROWID;

-- Made anew for each writing of the mirror: the names that are taken, and the file of each resource.
CREATE TABLE names (folded TEXT PRIMARY KEY, name TEXT, is_folder INTEGER) WITHOUT ROWID;
CREATE TABLE plan (
    is_asset INTEGER, key TEXT, file TEXT UNIQUE, is_kept INTEGER, PRIMARY KEY (is_asset, key)
) WITHOUT ROWID;
