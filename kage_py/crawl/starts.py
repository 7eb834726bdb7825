"""The ways into a site besides its seeds: the folders of --scope-prefix, and the pages of its sitemaps."""

from urllib.parse import quote

from kage_py import urls
from kage_py.crawl.intake import Intake
from kage_py.crawl.site import Site
from kage_py.crawl.sitemaps import sitemap_pages
from kage_py.store.fates import spelling


def enqueue_prefixes(site: Site, intake: Intake) -> None:
    paths = [quote(prefix, safe="/#!$&'()*+,:;=@") for prefix in site.options.scope_prefix]
    starts = [origin + path for origin in _origins(site) for path in paths]
    seeds = {spelling(urls.crawl_key(seed)) for seed in site.seeds}
    starts = [_as_linked(site, start) for start in starts if spelling(urls.crawl_key(start)) not in seeds]
    intake.enqueue(_keyed(starts), 0, "")


async def enqueue_sitemaps(site: Site, intake: Intake) -> None:
    async for sitemap, pages in sitemap_pages(site, _origins(site)):
        with site.store.database.transaction():
            intake.enqueue(_keyed(pages), 1, sitemap)


def _origins(site: Site) -> list[str]:
    moved = {seed: twin for twin, seed in site.twins.items()}
    return list(dict.fromkeys(moved.get(origin, origin) for origin in map(urls.origin, site.seeds)))


def _as_linked(site: Site, start: str) -> str:
    """Many servers know a folder only with its closing slash."""
    known = (url for url in (start, f"{start}/") if site.store.frontier.state(urls.crawl_key(url)))
    return next(known, start)


def _keyed(addresses: list[str]) -> dict[str, str]:
    keyed: dict[str, str] = {}
    for url in addresses:
        keyed.setdefault(urls.crawl_key(url), url)
    return keyed
