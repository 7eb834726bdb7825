"""How a ZIM file shows in a library: its metadata and icon."""

import logging
import posixpath
import re
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote

from langcodes import Language
from PIL import Image, ImageDraw, ImageFont, ImageOps

from kage_py import urls
from kage_py.errors import UsageError
from kage_py.export.job import MirrorView
from kage_py.export.warc import SOFTWARE
from kage_py.export.zim_entries import ICON_SIDE
from kage_py.mirror.manifest import is_inside

log = logging.getLogger(__name__)

_LONGEST = {"Title": 30, "Description": 80}  # as openZIM asks
_UNKNOWN_LANGUAGE = "und"


def metadata(job: MirrorView) -> dict[str, str]:
    return {
        "Name": re.sub(r"[^\w.-]", "_", job.site),
        "Title": _fitted("Title", job.title, bool(job.options.title)),
        "Description": _fitted("Description", job.description, bool(job.options.description)),
        "Language": _language(job),
        "Date": (job.options.date or job.captured.date()).isoformat(),
        "Creator": job.site,
        "Publisher": "kage",
        "Source": job.listing.seeds[0],
        "Scraper": SOFTWARE,
        "Tags": "_ftindex:yes",
    }


def _fitted(name: str, text: str, is_given: bool) -> str:
    if len(text) <= (longest := _LONGEST[name]):
        return text
    if is_given:
        log.warning("--%s is longer than the %d characters that Kiwix has room for", name.lower(), longest)
        return text
    return text[: longest - 1].rstrip() + "…"


def _language(job: MirrorView) -> str:
    if not (given := job.options.language):
        return _three_letters(job.front[1].root.attrs.sget("lang")) or _UNKNOWN_LANGUAGE
    codes = [_three_letters(tag) for tag in given.split(",")]
    if not all(codes):
        raise UsageError(f"--language: {given!r} is not a language code such as en, eng or pt-BR")
    return ",".join(codes)


def _three_letters(tag: str) -> str:
    with suppress(ValueError, LookupError):
        if (language := Language.get(tag.strip())).is_valid():
            return language.to_alpha3()
    return ""


def icon(job: MirrorView) -> bytes:
    """A PNG: of the file that was given, or of the site's largest icon, or of its initial."""
    if given := job.options.icon:
        if not (picture := _picture(given)):
            raise UsageError(
                f"--icon: {given} " + ("is not a picture such as a PNG" if given.exists() else "is missing")
            )
    else:
        pictures = filter(None, map(_picture, _own_icons(job)))
        picture = max(pictures, key=lambda each: min(each.size), default=None) or _initial(job.site)
    data = BytesIO()
    ImageOps.pad(picture, (ICON_SIDE, ICON_SIDE), Image.Resampling.LANCZOS).save(data, "PNG")
    return data.getvalue()


def _own_icons(job: MirrorView) -> list[Path]:
    links = job.front[1].tree.css("link[rel*=icon i][href]")
    folder = posixpath.dirname(job.home["file"])
    files = (posixpath.normpath(posixpath.join(folder, unquote(link.attrs.sget("href")))) for link in links)
    return [job.mirror / file for file in files if is_inside(job.mirror, file)]


def _picture(path: Path) -> Image.Image | None:
    formats = ("PNG", "ICO", "JPEG", "GIF", "WEBP", "BMP")
    with (
        suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError),
        Image.open(path, formats=formats) as file,
    ):
        return file.convert("RGBA")
    return None


def _initial(site: str) -> Image.Image:
    side, name = ICON_SIDE * 4, urls.without_www(site)
    picture = Image.new("RGBA", (side, side))
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle(
        (0, 0, side, side), side // 5, f"hsl({sha256(name.encode()).digest()[0] * 360 // 256},45%,38%)"
    )
    pen.text((side / 2, side / 2), name[:1].upper(), "white", ImageFont.load_default(side * 0.65), "mm")
    return picture
