-- LinkIndex: for each page and frame, the hashes of the keys that it links to.
CREATE TABLE links (is_asset INTEGER, key TEXT, body TEXT NOT NULL, targets BLOB NOT NULL, PRIMARY KEY (is_asset, key));
