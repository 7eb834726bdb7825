"""What counts as a secret, judged by its name and by its value. `redaction/` finds and hides them.

A "member" is a user whose crawl is logged in. A token that the site "issues" is one that it writes into a member's
pages.
"""

import re
import time
from functools import lru_cache

# Values.

UUID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_UUID = re.compile(UUID, re.IGNORECASE)
_RUN = re.compile(r"[a-zA-Z0-9]{8,}")
_HEX = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_BASE64 = re.compile(r"(?=.*[a-z])(?=.*[A-Z])[\w+/-]{16,}={0,2}", re.ASCII)
_TIME = re.compile(r"(?:19|20)\d{6}T\d{4,6}Z?")
_NUMBERED = re.compile(r"[A-Z]{1,6}\d+|\d+x\d+|[vV]?\d+(?:alpha|beta|rc|dev|post)\d*")  # DSC01234, 1920x1080, 2beta1
# Where letters and digits, or the two cases, alternate.
_CASE_CHANGE = re.compile(r"[a-zA-Z](?=\d)|\d(?=[a-zA-Z])|[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z])")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ONSET = r"(?:[b-df-hj-np-tv-z]|[bcfgps]l|[bcdfgptw]r|[cgpstw]h|s[ckmnptw]|s[cpt]r|sch|[ct]hr|kn|tw)"
_READABLE = re.compile(
    r"(?:19|20)\d\d|(?=...)(?!.*(?:q(?!u)|[jqv]$|[jxz][^aeiouyptcz]))"
    rf"{_ONSET}?[aeiouy](?:[^aeiouy]{{0,4}}[aeiouy])*[^aeiouy]{{0,4}}",
    re.IGNORECASE,
)
_MIXED = re.compile(r"(?<![a-zA-Z\d])(?=[a-z]*+\d)(?=\d*+[a-z])[a-z\d]{12,}")
# What a manual writes where the reader's own key goes.
_PLACEHOLDER = r"your[a-z_-]*|(?-i:(?:[A-Z]+_)+(?:KEY|TOKEN|SECRET|HERE))|<[a-z_ -]+>|\$?\{+[a-z_ -]+\}+|x{3,}"
# Accepts more than `is_opaque`, since it is used only where the parameter's name is already suspect.
_LONG_ID = rf"(?:.*(?!(?-i:[a-z]{{16}}))[a-z\d]{{16}}.*|{UUID})"
_ADDRESS = re.compile(r"https?(:|%3A)|(/|%2F)[a-z\d/%_.-]*$", re.IGNORECASE)
_DATE_OR_KEY = re.compile(r"\d{4}-\d\d-\d\d[T\d:.+Z-]*|[a-z_]+\d?(?:\.[a-zA-Z_]+\d?){2,}")  # as in form.password.hint2
_SHORTEST_TOKEN = 12

# Names.

_CSRF = r"[\w-]{0,30}[cx]srf[\w-]{0,30}|sectok|sesskey|_wpnonce|authenticity_token|_token"
_FORGERY_NAME = re.compile(
    r".*(?:[cx]srf|forgery|(?:authenticity|verification|form|request)[_-]?token).*"
    r"|.*(?<!an)(?<!re)(?<!pro)(?<![\W_]e)(?<!^e)nonce|sesskey|sectok|_token|form[_-]?(?:key|hash)|security[_-]?token",
    re.IGNORECASE,
)
_DOUBTFUL_FORGERY_NAME = re.compile(
    r"(?!access|api).*token|.*crumb|_authenticator|p_auth|security(?:id)?|.*post_?key", re.IGNORECASE
)
FORGERY_HINTS = ("srf", "tok", "nonce", "sesskey", "form_key")  # finding these is far faster than matching names
_SESSION_NAME = re.compile(r"(?<!as)sess|sid\b", re.IGNORECASE)
_CREDENTIAL_NAME = re.compile(
    rf"{_SESSION_NAME.pattern}|auth(?!or(?!i[sz]))|token|[cx]srf|login|logged|remember|jwt|secret|passw|credential"
    r"|ticket|(\b|_|api)key\b",
    re.IGNORECASE,
)
_CREDENTIAL_HEADER = re.compile(
    r"cookie|authoriz|authenticat|[cx]srf|token|secret|session|api-?key|^x-auth", re.IGNORECASE
)
_USER_NAME = re.compile(r"(user_?name|e?mail)$", re.IGNORECASE)
# Bearer tokens: whoever holds one can act as the user, so they are secret in links to other sites too.
_BEARER = (
    r"[\w.-]*(?:access|auth|api|id|refresh|private|security|session|user|bearer|login)[_-]?token|jwt|authorization"
)
_KEY = r"[\w.-]*(?:(?:api|access|auth|secret|private|subscription)[_-]?key(?:[_-]?id)?|secret|passw(?:or)?d|credential)"
# Any token except paging and design tokens. Also the keys of personal feeds.
_TOKEN = (
    r"(?![\w.-]*(?:pag(?:e|ing|ination)|next|prev|continu|cursor|sync|resum|design|colou?r))[\w.-]*tokens?"
    r"|[\w.-]*(?:feed|rss|atom|ical|calendar|session|user)[_-]?key"
)
_TOKEN_NAME = re.compile(rf"{_BEARER}|(?:{_KEY})s?|{_TOKEN}|bearer|auth", re.IGNORECASE)
_BEARER_NAME = re.compile(_BEARER, re.IGNORECASE)

# Parameters of URLs, each as `name=value`.

# These say who is asking, not what is asked for. `sid` and `session_id` may as well name a story or a talk.
_SESSION = (
    rf"(?:{_CSRF}|__RequestVerificationToken|phpsessid|jsessionid|aspsessionid\w*|oscsid|zenid|cfid|cftoken)=.*"
    rf"|form_key={_LONG_ID}"
)
_SESSION_ID = rf"(?:sid|session(?:_?id)?)={_LONG_ID}"
_SIGNATURE = r"[\w.-]*signature|hmac"
# Unlike those above, these may select the content, so they stay in the crawl key.
_CREDENTIAL = (
    rf"(?:{_BEARER}|{_KEY}|{_SIGNATURE}|pwd)=.+|(?:auth|token|sig|pass)=(?!(?-i:[a-z_-]{{0,15}}|\d{{1,3}})\Z).+"
    rf"|(?:key|ticket)={_LONG_ID}|{_SESSION_ID}"
)
_SESSION_PARAMETER = re.compile(_SESSION, re.IGNORECASE)
_SESSION_ID_PARAMETER = re.compile(_SESSION_ID, re.IGNORECASE)
_SECRET_PARAMETER = re.compile(rf"{_SESSION}|(?![^=]*=(?:{_PLACEHOLDER})\Z)(?:{_CREDENTIAL})", re.IGNORECASE)
_WORD_PARAMETER = re.compile(r"(?i:auth|token|sig|signature|pass)=(?:[A-Z][a-z]{1,15}[ +_-]?){1,3}")
_SIGNATURE_NAME = re.compile(rf"{_SIGNATURE}|sig", re.IGNORECASE)
_SIGNING_NAME = re.compile(rf"{_SIGNATURE}|sig|expires|x-(?:amz|goog)-.*", re.IGNORECASE)
_EXPIRY = re.compile(r"[?&](?:x-(?:amz|goog)-expires=|expires=(\d{10})\b)", re.IGNORECASE)
_WEEK = 7 * 86_400  # the longest that S3 and its like sign for
# A bare `key` may as well be an id, but in a feed's address it stands in for the login.
FEED_KEY = re.compile(r"\b(?:rss|atom|feeds?|ics|ical)\b[^\s\"'<>]{0,200}?[?&]key=([\w-]{16,})", re.IGNORECASE)
PATH_SESSION = re.compile(r";jsessionid=[^/;]*", re.IGNORECASE)
# A password in a request body: a form, JSON or multipart.
SENT_PASSWORD = re.compile(
    rb"passw(?:or)?d[\"\\\]\s]*(?:%5D)?(?:[=:][\s\\\"]*|\r\n\r\n)(?!null|true|false)[^\s\\\"&,}]", re.IGNORECASE
)


def is_opaque(value: str) -> bool:
    """Whether a value looks random, unlike a word, a slug, a name, a date, a version or a number."""
    if _UUID.search(value) or any(map(_is_random, _RUN.findall(value))):
        return True
    # Base64 in which +, / or - happen to leave only short runs.
    return bool(_BASE64.fullmatch(value)) and _unreadable_share(value) > 0.6 and len(_CASE_CHANGE.findall(value)) > 2


def _is_random(run: str) -> bool:
    if _HEX.fullmatch(run):
        return not run.isdigit() and (len(run) >= 16 or not run.isalpha()) and not _TIME.fullmatch(run)
    if run.isalpha() and run[1:].islower():
        return len(run) >= 20 and len(re.findall("[aeiouy]", run)) < len(run) / 4
    if _TIME.fullmatch(run) or _NUMBERED.fullmatch(run):
        return False
    changes = len(_CASE_CHANGE.findall(run))
    return changes >= 1 and _unreadable_share(run) > (0.3 if changes > 2 else 0.55)


def _unreadable_share(text: str) -> float:
    """The share of the text that is neither words nor a year. In iPhone15ProMax, that is the `15`."""
    return 1 - sum(len(piece) for piece in _PIECE.findall(text) if _READABLE.fullmatch(piece)) / len(text)


def is_distinctive(secret: str) -> bool:
    """Whether it can be told from a word, a phrase or a number that a page holds by chance."""
    if re.fullmatch(r"[\d.,:/ -]*", secret):
        return sum(map(str.isdigit, secret)) > 10
    words = re.split("[ ._-]", secret)
    if all(word.isalpha() and (word.islower() or word.istitle() or word.isupper()) for word in words):
        return len(secret) >= (18 if len(words) > 1 else 15)
    return len(secret) >= 6


def may_be_token(value: str) -> bool:
    """A looser `is_opaque`, for a value whose name is suspect already. URLs and phrases are never tokens."""
    return (is_opaque(value) or bool(_MIXED.search(value))) and not _is_prose(value)


def _is_prose(value: str) -> bool:
    return " " in value or bool(_ADDRESS.match(value))


def is_credential_name(name: str) -> bool:
    """Whether a header, a cookie or a field of this name may hold a credential."""
    return bool(_CREDENTIAL_NAME.search(name))


@lru_cache(maxsize=256)
def is_credential_header(name: str) -> bool:
    """Narrower than `is_credential_name`: a replayed response needs such as Access-Control-Allow-Credentials."""
    return bool(_CREDENTIAL_HEADER.search(name))


def names_forgery_token(name: str) -> bool:
    """Whether a parameter or a field of this name can only hold an anti-forgery token, unlike a bare `token`."""
    return bool(_FORGERY_NAME.fullmatch(name))


def may_name_forgery_token(name: str) -> bool:
    """Whether some frameworks use this name for an anti-forgery token, and others for something else."""
    return bool(_DOUBTFUL_FORGERY_NAME.fullmatch(name))


def names_signature(name: str) -> bool:
    """Whether a parameter of this name marks a link as a signed download."""
    return bool(_SIGNING_NAME.fullmatch(name)) or name.lower() in ("expire", "expiry", "exp", "download", "dl")


def names_visit(name: str) -> bool:
    """Whether a cookie or a header of this name differs for every visitor, as a session id does."""
    return bool(_SESSION_NAME.search(name)) or names_forgery_token(name)


def names_user(name: str) -> bool:
    return bool(_USER_NAME.search(name))


def is_stored_secret(name: str, value: str, *, http_only: bool) -> bool:
    """Whether a cookie or an item of localStorage is secret. Many hold a preference or an id that pages may show."""
    if _is_prose(value) or names_user(name):
        return False
    is_id = _UUID.fullmatch(value) or value.startswith("/")
    return is_credential_name(name) or (may_be_token(value) and (http_only or not is_id))


def is_forgery_token(name: str, value: str) -> bool:
    # One WordPress nonce in a hundred has no letter. A bare `nonce` of digits is more often a counter or a time.
    is_hex = len(value) >= 10 and bool(_HEX.fullmatch(value)) and name.lower() != "nonce"
    return names_forgery_token(name) and (is_hex or may_be_token(value))


def is_issued_token(name: str, value: str, *, is_own: bool = True) -> bool:
    """Whether this is a secret, where a member's page holds it. `is_own` is false in a link to another site."""
    if not (_TOKEN_NAME if is_own else _BEARER_NAME).fullmatch(name):
        return is_own and is_forgery_token(name, value)
    if len(value) < _SHORTEST_TOKEN or re.fullmatch(rf"{_PLACEHOLDER}|0x[\da-f]{{40}}", value, re.IGNORECASE):
        return is_forgery_token(name, value)
    # A bare `token` is as likely a design token or a coin, so its value must show more.
    is_named = name.lower() not in ("token", "tokens", "auth") and not (
        _is_prose(value) or _DATE_OR_KEY.fullmatch(value)
    )
    return may_be_token(value) or (is_named and is_distinctive(value) and any(map(str.isdigit, value)))


def is_session_parameter(pair: str) -> bool:
    """Whether `name=value` only identifies the visitor, and so makes no difference to the page."""
    return bool(_SESSION_PARAMETER.fullmatch(pair))


@lru_cache(maxsize=1024)
def may_be_secret_parameter(pair: str) -> bool:
    """The widest test, for URLs that nobody will follow: in a message or a file's name."""
    name, _, value = pair.partition("=")
    return bool(_SECRET_PARAMETER.fullmatch(pair)) or is_issued_token(name, value)


def is_withheld_parameter(pair: str, *, is_own: bool, is_member: bool) -> bool:
    """Whether a link in the mirror drops this parameter, because it is the member's or changes with each visit.

    `is_own` says that the link leads to the site itself.
    """
    name, _, value = pair.partition("=")
    if is_own and is_member:
        return may_be_secret_parameter(pair) and not _WORD_PARAMETER.fullmatch(pair)
    if is_session_parameter(pair):
        return is_own or not re.fullmatch("[a-z_-]*", value)
    if _SIGNATURE_NAME.fullmatch(name):
        return (is_own or is_member) and may_be_token(value)
    if is_own:
        return bool(_SESSION_ID_PARAMETER.fullmatch(pair)) or is_forgery_token(name, value)
    return is_member and is_issued_token(name, value, is_own=False)


def has_expiry(url: str) -> bool:
    return _EXPIRY.search(url) is not None


def is_signed_briefly(url: str) -> bool:
    """Whether the URL's signature expires within days, so that each visit gets another."""
    match = _EXPIRY.search(url)
    is_brief = match is not None and int(match[1] or 0) < time.time() + _WEEK
    return is_brief and any(map(_SIGNATURE_NAME.fullmatch, re.findall(r"[?&]([\w.-]+)=", url)))


def is_signing_parameter(pair: str) -> bool:
    return bool(_SIGNING_NAME.fullmatch(pair.partition("=")[0]))
