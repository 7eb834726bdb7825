"""CPU seconds of each command and of its Python function, on the generated site of scale.py. Not for Windows.

python benchmarks/commands.py 500 5000
"""

import argparse
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from scale import serve
from servers import running

from kage_py.export import EXTENSIONS


def cases(url: str, out: str) -> Iterator[tuple[str, str, str]]:
    """The name, the command and the call. The two write to different folders, so that each does the whole work."""
    for name, flags, options in (("clone", "", ""), ("update", "", ""), ("clone --search", "--search", "search=True")):
        to = f"{out}{flags}"
        yield (
            name,
            f"clone {url} --render never -o {to} {flags}",
            f"clone({url!r}, render='never', out={to!r}, {options})",
        )
    yield "check", f"check {url} --render never", f"check({url!r}, render='never')"
    yield "rebuild", f"rebuild {out}", f"rebuild({out!r})"
    yield "verify --offline", f"verify {out} --offline", f"verify({out!r}, offline=True)"
    yield "diff", f"diff {out} {out}--search", f"diff({out!r}, '{out}--search')"
    yield "explain", f"explain {out} /page/7", f"explain({out!r}, '/page/7')"
    for format in EXTENSIONS:
        yield f"pack {format}", f"pack {out} --format {format}", f"pack({out!r}, format={format!r})"


def cpu_seconds(folder: Path, *arguments: str) -> float:
    """Of a new Python and all its workers."""
    folder.mkdir(exist_ok=True)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    if done.stderr.count("Traceback") or done.returncode > 1:
        sys.exit(f"{arguments} exited with {done.returncode}:\n{done.stderr[-1000:]}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", type=int, nargs="+", help="numbers of pages")
    for size in parser.parse_args().sizes:
        with running(serve, size, 0) as url, TemporaryDirectory() as folder:
            for name, command, call in cases(url, "copy"):
                by_command = cpu_seconds(Path(folder, "command"), "-m", "kage_py", *command.split())
                by_call = cpu_seconds(Path(folder, "call"), "-c", f"import kage_py; kage_py.{call}")
                print(f"{size} pages, {name}: command {by_command:.2f} s, function {by_call:.2f} s", flush=True)


if __name__ == "__main__":
    main()
