"""The sites that race.py clones. Each is built once from packages of Debian, PyPI or npm, into build/benchmarks/."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

CACHE = Path(__file__).parent.parent / "build" / "benchmarks"
SPHINX_SCRIPTS = ("libjs-sphinxdoc", "libjs-jquery", "libjs-underscore")

DOCSIFY = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<link rel="stylesheet" href="lib/themes/buble.css"><div id="app"></div>
<script>$docsify = {name: "Fastify", loadSidebar: true, relativePath: true, noEmoji: true,
  alias: {"/.*/_sidebar.md": "/_sidebar.md"}}</script><script src="lib/docsify.min.js"></script>"""
REACT_SHELL = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<link rel="stylesheet" href="/app.css"><div id="root"></div><script src="/app.js"></script>"""
REACT_APP = """
import "@picocss/pico/css/pico.classless.css";
import { marked } from "marked";
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, useLocation } from "react-router";
import names from "./names.json";

function Page({ name }) {
  const [html, setHtml] = useState("");
  useEffect(() => {
    document.title = name;
    fetch(`/text/${name}.md`).then((answer) => answer.text()).then((text) => setHtml(marked.parse(text)));
  }, [name]);
  return <main dangerouslySetInnerHTML={{ __html: html.replace(/ href="(?!http|#)[^"]*"/g, "") }} />;
}

function App() {
  const name = useLocation().pathname.slice(1) || "index";
  const links = names.map((each) => <Link key={each} to={`/${each}`}>{each} </Link>);
  return <><header>{links}</header><Page key={name} name={name} /></>;
}

createRoot(document.getElementById("root")).render(<BrowserRouter><App /></BrowserRouter>);
"""


def run(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def npm(folder: Path, *packages: str) -> Path:
    run(folder, "npm", "install", "--prefix", ".", "--no-audit", "--no-fund", "--loglevel=error", *packages)
    return folder / "node_modules"


def pip(folder: Path, *packages: str) -> Path:
    """Returns the folder of a new environment's programs."""
    run(folder, sys.executable, "-m", "venv", "venv")
    run(folder, "venv/bin/pip", "install", "--quiet", *packages)
    return folder / "venv" / "bin"


def debian_manual(folder: Path, package: str) -> Path:
    run(folder, "apt-get", "download", package, *SPHINX_SCRIPTS)
    for archive in folder.glob("*.deb"):
        run(folder, "dpkg-deb", "--extract", archive, "root")
    return next((folder / "root/usr/share/doc").glob("*/html"))


def markdown(folder: Path, target: Path) -> list[str]:
    """Copies Fastify's manual, which four of the sites show. Returns the names of its pages."""
    shutil.copytree(npm(folder, "fastify@5.6.1") / "fastify/docs", target)
    return sorted(path.relative_to(target).with_suffix("").as_posix() for path in target.rglob("*.md"))


def mkdocs(folder: Path) -> Path:
    markdown(folder, folder / "docs")
    (folder / "mkdocs.yml").write_text("site_name: Fastify\ntheme: {name: material, font: false}\n")
    run(folder, pip(folder, "mkdocs-material==9.6.*") / "mkdocs", "build", "--quiet")
    return folder / "site"


def vitepress(folder: Path) -> Path:
    sidebar = [{"text": name, "link": f"/{name}"} for name in markdown(folder, folder / "docs")]
    settings = f"ignoreDeadLinks: true, markdown: {{html: false}}, themeConfig: {{sidebar: {sidebar}}}"
    (folder / "docs/.vitepress").mkdir()
    (folder / "docs/.vitepress/config.mjs").write_text(f"export default {{{settings}}}")
    run(folder, npm(folder, "vitepress@1.6") / ".bin/vitepress", "build", "docs")
    return folder / "docs/.vitepress/dist"


def docsify(folder: Path) -> Path:
    names = markdown(folder, site := folder / "site")
    shutil.copytree(npm(folder, "docsify@4.13") / "docsify/lib", site / "lib")
    for page in site.rglob("*.md"):  # these links are written for other generators, and would lead nowhere
        page.write_text(re.sub(r"\]\((?!http)[^)]*\)", "]", page.read_text()))
    shutil.copy(site / "index.md", site / "README.md")
    (site / "_sidebar.md").write_text("".join(f"- [{name}](/{name})\n" for name in names))
    (site / "index.html").write_text(DOCSIFY)
    return site


def react(folder: Path) -> Path:
    names = markdown(folder, (site := folder / "site") / "text")
    (folder / "names.json").write_text(str(names).replace("'", '"'))
    (folder / "app.jsx").write_text(REACT_APP)
    modules = npm(folder, "esbuild", "react@19", "react-dom@19", "react-router@7", "marked@16", "@picocss/pico@2")
    run(folder, modules / ".bin/esbuild", "app.jsx", "--bundle", "--minify", "--jsx=automatic", "--outdir=site")
    for name in ("", *names):
        (site / name).mkdir(parents=True, exist_ok=True)
        (site / name / "index.html").write_text(REACT_SHELL)
    return site


BUILDERS: dict[str, Callable[[Path], Path]] = {
    "sphinx": lambda folder: debian_manual(folder, "python-flask-doc"),
    "mkdocs": mkdocs,
    "vitepress": vitepress,
    "docsify": docsify,
    "react": react,
    "django": lambda folder: debian_manual(folder, "python-django-doc"),
}


def built(name: str, build: Callable[[Path], Path]) -> Path:
    """What `build` returns for an empty folder. It runs only the first time."""
    link, folder = CACHE / name, CACHE / f"{name}-build"
    if not link.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        link.unlink(missing_ok=True)
        link.symlink_to(build(folder).relative_to(CACHE))
    return link.resolve()
