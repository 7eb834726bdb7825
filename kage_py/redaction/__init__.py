"""Finds secrets and takes them out. `credentials.py` says what counts as one."""
