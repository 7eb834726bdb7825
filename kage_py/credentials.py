"""What a secret is: by its name, and by its value."""

import re

_CREDENTIAL_NAME = re.compile(
    r"(?<!as)sess|sid\b|auth(?!or(?!i[sz]))|token|[cx]srf|login|logged|remember|jwt|secret|passw|credential|ticket"
    r"|(\b|_|api)key\b",
    re.IGNORECASE,
)
_FORGERY_NAME = re.compile(
    r".*(?:[cx]srf|forgery|(?:authenticity|verification|form|request)[_-]?token).*"
    r"|(?:.*[^a-z]|.*wp|.*ajax|.*(?-i:[a-z](?=N)))?nonce|sesskey|sectok|_token|form[_-]?(?:key|hash)|securitytoken",
    re.IGNORECASE,
)
UUID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_UUID = re.compile(UUID, re.IGNORECASE)
_RUN = re.compile(r"[a-zA-Z0-9]{8,}")
_HEX = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_BASE64 = re.compile(r"(?=.*[a-z])(?=.*[A-Z])[\w+/-]{16,}={0,2}", re.ASCII)
_TIME = re.compile(r"(?:19|20)\d{6}T\d{4,6}Z?")
_NUMBERED = re.compile(r"[A-Z]{1,6}\d+|\d+x\d+|[vV]?\d+(?:alpha|beta|rc|dev|post)\d*")  # DSC01234, 1920x1080, 2beta1
_TURN = re.compile(r"[a-zA-Z](?=\d)|\d(?=[a-zA-Z])|[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z])")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ONSET = r"(?:[b-df-hj-np-tv-z]|[bcfgps]l|[bcdfgptw]r|[cgpstw]h|s[ckmnptw]|s[cpt]r|sch|[ct]hr|kn|tw)"
_READABLE = re.compile(
    r"(?:19|20)\d\d|(?=...)(?!.*(?:q(?!u)|[jqv]$|[jxz][^aeiouyptcz]))"
    rf"{_ONSET}?[aeiouy](?:[^aeiouy]{{0,4}}[aeiouy])*[^aeiouy]{{0,4}}",
    re.IGNORECASE,
)


def is_credential_name(name: str) -> bool:
    """Of a header, a cookie or a field."""
    return bool(_CREDENTIAL_NAME.search(name))


def names_forgery_token(name: str) -> bool:
    """Whether a parameter or a field of this name can only hold an anti-forgery token, unlike a bare `token`."""
    return bool(_FORGERY_NAME.fullmatch(name))


def is_opaque(value: str) -> bool:
    """Whether a machine made it up, unlike a word, a slug, a name, a date, a version or a number."""
    if _UUID.search(value) or any(map(_is_made_up, _RUN.findall(value))):
        return True
    # Base64 whose signs happen to cut it into short runs.
    return bool(_BASE64.fullmatch(value)) and _unreadable(value) > 0.6 and len(_TURN.findall(value)) > 2


def _is_made_up(run: str) -> bool:
    if _HEX.fullmatch(run):
        return not run.isdigit() and (len(run) >= 16 or not run.isalpha()) and not _TIME.fullmatch(run)
    if run.isalpha() and run[1:].islower():
        return len(run) >= 20 and len(re.findall("[aeiouy]", run)) < len(run) / 4
    if _TIME.fullmatch(run) or _NUMBERED.fullmatch(run):
        return False
    turns = len(_TURN.findall(run))
    return turns >= 1 and _unreadable(run) > (0.3 if turns > 2 else 0.55)


def _unreadable(text: str) -> float:
    """The share of it that is neither words nor a year, as `15` is in iPhone15ProMax."""
    return 1 - sum(len(piece) for piece in _PIECE.findall(text) if _READABLE.fullmatch(piece)) / len(text)
