"""The folder that a reader opens, written from the store with no network and no browser.

`build.py` leads: `plan.py` names the files, `writer.py` fills them in a temporary folder, and they then move in.
"""
