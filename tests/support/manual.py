"""The pages of the manual, and the code in them."""

import json
import re
from pathlib import Path

import trustme

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8").replace("\\\n", ""), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def write_example_files(folder):
    """Those that the manual's commands name."""
    (folder / "kage.toml").write_text(blocks(ROOT / "docs/config.md", "toml")[0])
    (folder / "rules.txt").write_text("-*.zip\n")
    (folder / "cookies.txt").write_text("example.localhost\tFALSE\t/\tFALSE\t0\tsession\t1\n")
    (folder / "login.json").write_text(json.dumps({"cookies": [], "origins": []}))
    trustme.CA().cert_pem.write_to_path(folder / "company.pem")
