"""What `check` finds, and its forms as text, JSON and JUnit XML. Each yields lines, with the site's text escaped."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from kage_py.quantities import count
from kage_py.tools.escapes import printable

SCRIPT_ERRORS = "script-errors"  # for --fail-on


class Subject(StrEnum):
    LINK = "link"
    ANCHOR = "anchor"
    ASSET = "asset"
    SCRIPT = "script"
    DATA = "data"  # what a script asked for
    ERROR = "error"  # that a script threw


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Subject
    url: str
    reason: str
    detail: str = ""
    pages: tuple[str, ...] = ()  # all that hold it, or the sitemap that lists it


@dataclass(frozen=True, slots=True)
class LinkReport:
    pages: int = 0  # that were read
    working: int = 0  # links, anchors and assets, each counted once
    broken: tuple[Finding, ...] = ()
    failed: tuple[Finding, ...] = ()  # parts of the site itself that gave no answer, so that the check has gaps
    unverified: tuple[Finding, ...] = ()  # tried, but it may well work for a visitor
    skipped: Mapping[str, int] = field(default_factory=dict)  # never tried, by reason
    unread: int = 0  # URLs that a limit kept the crawl from
    actions: tuple[Finding, ...] = ()  # examples of what was skipped since a request could change the site
    warnings: tuple[Finding, ...] = ()  # uncaught errors, unless --fail-on counts them as broken

    @property
    def exit_code(self) -> int:
        return 4 if self.broken else 3 if self.failed else 0


def _why(finding: Finding) -> str:
    return printable(finding.reason + (f", {finding.detail}" if finding.detail else ""))


def _holders(finding: Finding) -> list[str]:
    return [printable(f"on {page}") for page in finding.pages]


def _summary(report: LinkReport) -> str:
    others = ((report.failed, "failed"), (report.unverified, "unverified"))
    counts = [f"{len(report.broken):,} broken", *(f"{len(found):,} {word}" for found, word in others if found)]
    counts += [count(len(report.warnings), "script error")] * bool(report.warnings)
    return f"Read {count(report.pages, 'page')}: {report.working:,} working, {', '.join(counts)}"


def as_text(report: LinkReport) -> Iterator[str]:
    """What matters most comes last, where the end of a log shows it."""
    if report.skipped:
        yield "Not checked"
    for reason, number in report.skipped.items():
        yield printable(f"  {number:>5}  {reason}")
        yield from (printable(f"{'':11}{each.url[:300]}") for each in report.actions if each.reason == reason)
    sections = {
        "Could not be verified": report.unverified,
        f"Uncaught errors, which fail the check only with --fail-on {SCRIPT_ERRORS}": report.warnings,
        "Could not be read, so the check is incomplete": report.failed,
        "Broken": report.broken,
    }
    for title, findings in sections.items():
        if findings:
            yield title
        for finding in findings:
            yield printable(f"  {finding.kind:<6}  {finding.url} ({_why(finding)})")
            yield from (f"{'':12}{line}" for line in _holders(finding))
    if report.unread:
        yield f"Stopped at your limit with {count(report.unread, 'URL')} unread"
    yield _summary(report)


def as_json(report: LinkReport) -> Iterator[str]:
    yield json.dumps({"format": 1, **asdict(report)}, indent=2)


def as_junit(report: LinkReport) -> Iterator[str]:
    """A case for each finding, and one that stands for all that works."""
    from xml.etree import ElementTree  # `import kage_py` loads this module

    groups = {"failure": report.broken, "error": report.failed, "skipped": report.unverified + report.warnings}
    totals = dict(zip(("failures", "errors", "skipped"), map(len, groups.values()), strict=True))
    totals["tests"] = sum(totals.values()) + bool(report.pages)
    attributes = {"name": "kage check"} | {name: str(number) for name, number in totals.items()}
    # The schema of Jenkins has no `skipped` on the outer element.
    suites = ElementTree.Element("testsuites", {name: each for name, each in attributes.items() if name != "skipped"})
    suite = ElementTree.SubElement(suites, "testsuite", attributes)
    if report.pages:
        case = ElementTree.SubElement(suite, "testcase", classname="kage.site", name="all other links and assets")
        ElementTree.SubElement(case, "system-out").text = _summary(report)
    for tag, findings in groups.items():
        for each in findings:
            name = printable(f"{each.url}: {each.reason}" if each.kind is Subject.ERROR else each.url)
            case = ElementTree.SubElement(suite, "testcase", classname=f"kage.{each.kind}", name=name)
            # GitLab shows only the text, and others only the message.
            ElementTree.SubElement(case, tag, message=_why(each)).text = "\n".join((_why(each), *_holders(each)))
    ElementTree.indent(suites)
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield ElementTree.tostring(suites, encoding="unicode")


FORMATS = {"text": as_text, "json": as_json, "junit": as_junit}
