"""What a page shows besides its words, so that pages with different pictures count as different pages."""

import asyncio
import re
from contextlib import suppress
from zlib import crc32

from kage_py.crawl import contents
from kage_py.crawl.assets import fetch_asset
from kage_py.crawl.site import Site
from kage_py.crawl.visit import Outcome
from kage_py.errors import UrlError
from kage_py.policy import traps
from kage_py.records import Need, Role

_MOST_FETCHED = 30  # for one page
# Each pattern starts with a literal, which makes it many times faster than one joint pattern.
_INLINE = (re.compile(rb"<svg\b(?:[^<]++|<(?!/?svg))*+"), re.compile(rb"""data:image/[^"')>]++"""))
_NAMES = re.compile(rb"""(?:id|href|class|by)="[^"]*+"|url\(#[^)]*+""")  # a server may make them up for each answer


async def fetch_ambiguous(site: Site, outcome: Outcome) -> None:
    """An id in a picture's query may name the picture or only defeat a cache. Its bytes tell, so they come early."""

    async def fetch(need: Need) -> contents.Content | None:
        with suppress(UrlError):  # the asset queue meets the same error, and reports it
            response = await fetch_asset(site, need, need.url)
            return await site.offload.run(contents.from_asset, need, response, site.censor)
        return None

    page = outcome.contents[0]
    if (kin := traps.family(page.resource.key)) and kin.trap is traps.SESSIONS:
        needs = [need for need in page.found.needs.values() if need.role is Role.IMAGE and traps.has_query_id(need.key)]
        outcome.contents += filter(None, await asyncio.gather(*map(fetch, needs[:_MOST_FETCHED])))


def assets_of(outcome: Outcome) -> dict[str, str]:
    """The page's assets, each with what identifies its content, where that is known."""
    page, *fetched = outcome.contents
    digests = {each.resource.key: each.resource.body.digest for each in fetched}
    return {key: key if need.role is Role.MEDIA else digests.get(key, "") for key, need in page.found.needs.items()}


def inline_pictures(outcome: Outcome) -> list[str]:
    """A hash for each drawing and data: picture in the page itself."""
    html = outcome.contents[0].resource.body.read()
    return [str(crc32(_NAMES.sub(b"", picture))) for pattern in _INLINE for picture in pattern.findall(html)]
