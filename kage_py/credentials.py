"""What a secret is: by its name, and by its value."""

import re

_CREDENTIAL_NAME = re.compile(
    r"(?<!as)sess|sid\b|auth(?!or(?!i[sz]))|token|[cx]srf|login|logged|remember|jwt|secret|passw|credential|ticket"
    r"|(\b|_|api)key\b",
    re.IGNORECASE,
)


def is_credential_name(name: str) -> bool:
    """Of a header, a cookie or a field."""
    return bool(_CREDENTIAL_NAME.search(name))
