"""Keeps secrets out of mirrors, state and messages. `credentials.py` says what counts as one.

`tracker` collects secrets from the user and from traffic, and `tokens` from pages. `redactor` hides them, and uses
`finder` to find them however they are escaped.
"""
