"""A mirror as one file: ZIM, WARC, WACZ, zip or JSONL."""
