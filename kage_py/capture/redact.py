"""Takes the secrets out of a resource before it is kept, and out of the URLs that it names."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from kage_py.records import Body, Resource
from kage_py.records.http import DOCUMENT_LIMIT
from kage_py.redaction import tokens
from kage_py.redaction.finder import codec_of
from kage_py.redaction.redactor import REDACTED, Redactor, alters_text
from kage_py.rewrite.discover import ParsedPage
from kage_py.store.bodies import Bodies


@dataclass(frozen=True)
class ResourceRedactor:
    redactor: Redactor
    bodies: Bodies
    is_own: Callable[[str], bool] | None = None  # with a login, tells the hosts that it is for
    is_off: bool = False
    # What one page was made from. The tokens in these are hidden in that page alone, so no other depends on its turn.
    source: Body | None = None
    data: tuple[Body, ...] = ()

    def for_page(self, page: str, url: str) -> Redactor:
        """Also knows the anti-forgery tokens that its markup, scripts and data name, and those in its address."""
        scripts = [*(tokens.split_scripts(_text(self.source))[1] if self.source else ()), *map(_text, self.data)]
        coded = {token for script in scripts for token in tokens.forgery_tokens_in_code(script)}
        if coded and not self.is_own:  # a manual's examples pass through its scripts too
            shown = tokens.strip_tags(page)
            coded = {token for token in coded if token not in shown}
        return self.redactor.with_tokens_of(page).knowing([*coded, *self.redactor.hidden_in(url)])

    def issued_in(self, resource: Resource) -> set[str]:
        """The tokens that a page or a JSON file hands a member, and those in its address."""
        if not self.is_own or self.is_off:
            return set()
        found = tokens.issued_in_data(resource.base, self.is_own)
        if resource.mime != "text/html":
            return found | issued_in_file(resource.body.path, self.is_own)
        pages = {resource.body, self.source or resource.body}
        return found.union(*(tokens.issued_in_page(_text(page), self.is_own) for page in pages))

    def apply(self, resource: Resource, discover: Callable[[Resource], ParsedPage]) -> tuple[Resource, ParsedPage]:
        if self.is_off:
            return resource, discover(resource)
        redactor, is_page = self.redactor, resource.mime == "text/html"
        resource = replace(
            resource, base=redactor.mask_url(resource.base), offered_name=redactor.hide(resource.offered_name)
        )
        if is_page:
            redactor = self.for_page(text := _text(resource.body), resource.base)
            hidden = None if (safe := redactor.hide(text)) == text else safe.encode(errors="surrogateescape")
        else:
            hidden = redactor.hide_file(resource.body.path)
        clean = resource if hidden is None else replace(resource, body=self.bodies.put(hidden))
        found = discover(clean)
        found.showed_secret = hidden is not None and (not is_page or alters_text(resource.body.read(), hidden))
        if any(REDACTED in url for url in _urls(found)):
            original = discover(replace(resource, base=redactor.unmask_url(resource.base)))
            for url in _urls(original):
                redactor.mask_url(url)
            found.tokens = original.tokens  # once hidden, a session id looks the same as a form's token
        return clean, found


def issued_in_file(path: Path, is_own: Callable[[str], bool]) -> set[str]:
    """The tokens in it, if it is JSON or XML, whatever its type says."""
    if not (codec := codec_of(path)):
        return set()
    with path.open(encoding=codec, errors="replace") as file:
        if not (start := file.read(256)).lstrip("\ufeff \t\r\n)]}',").startswith(("{", "[", "<")):
            return set()
        text = start + file.read(DOCUMENT_LIMIT)
    return tokens.issued_in_data(text.lstrip("\ufeff"), is_own)


def _text(body: Body) -> str:
    return body.read().decode(errors="surrogateescape")


def _urls(found: ParsedPage) -> list[str]:
    return [*found.links.values(), *(need.url for need in found.needs.values()), *filter(None, [found.redirect])]
