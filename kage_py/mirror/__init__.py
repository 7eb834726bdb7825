"""The folder that a reader opens, written from the store with no network and no browser."""
