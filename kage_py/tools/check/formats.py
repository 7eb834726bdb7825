"""A link report as text, JSON and JUnit XML. Each yields lines, in which the site's text is only text."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from xml.etree import ElementTree

from kage_py.quantities import count
from kage_py.tools.check.results import Finding, LinkReport
from kage_py.tools.escapes import printable


def _why(finding: Finding) -> str:
    return printable(finding.reason + (f", {finding.detail}" if finding.detail else ""))


def _holders(finding: Finding) -> list[str]:
    return [printable(f"on {page}") for page in finding.pages]


def _summary(report: LinkReport) -> str:
    others = ((report.failed, "failed"), (report.unverified, "unverified"))
    counts = [f"{len(report.broken):,} broken", *(f"{len(found):,} {word}" for found, word in others if found)]
    return f"Read {count(report.pages, 'page')}: {report.working:,} working, {', '.join(counts)}"


def as_text(report: LinkReport) -> Iterator[str]:
    """What matters most comes last, where the end of a log shows it."""
    if report.skipped:
        yield "Not checked"
    for reason, number in report.skipped.items():
        yield printable(f"  {number:>5}  {reason}")
        yield from (printable(f"{'':11}{each.url[:300]}") for each in report.actions if each.reason == reason)
    titles = ("Could not be verified", "Could not be read, so the check is incomplete", "Broken")
    for title, findings in zip(titles, (report.unverified, report.failed, report.broken), strict=True):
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
    groups = {"failure": report.broken, "error": report.failed, "skipped": report.unverified}
    totals = dict(zip(("failures", "errors", "skipped"), map(len, groups.values()), strict=True))
    totals["tests"] = sum(totals.values()) + bool(report.pages)
    attributes = {"name": "kage check"} | {name: str(number) for name, number in totals.items()}
    suites = ElementTree.Element("testsuites", attributes)
    suite = ElementTree.SubElement(suites, "testsuite", attributes)
    if report.pages:
        case = ElementTree.SubElement(suite, "testcase", classname="kage.site", name="all other links and assets")
        ElementTree.SubElement(case, "system-out").text = _summary(report)
    for tag, findings in groups.items():
        for each in findings:
            case = ElementTree.SubElement(suite, "testcase", classname=f"kage.{each.kind}", name=printable(each.url))
            ElementTree.SubElement(case, tag, message=_why(each)).text = "\n".join(_holders(each))
    ElementTree.indent(suites)
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield ElementTree.tostring(suites, encoding="unicode")


FORMATS = {"text": as_text, "json": as_json, "junit": as_junit}
