"""WARC pages a second through `toolrooms corpus build`, beside trafilatura's fast mode.

    python bench/warc_speed.py FOLDER [--pages 2000] [--workers 1] [--beside OTHER/bin/toolrooms]

FOLDER holds saved pages as `*.html.gz`. They are captured again and again, each time under a new
address, into eight WARC files. Each time is a whole command's, with its start-up and its child
processes. Ours also judges stubs and builds the index; trafilatura's only reads the text.
"""

import argparse
import gzip
import io
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

FILES = 8
PEER = """
import pathlib, sys, trafilatura, warcio
for path in pathlib.Path(sys.argv[1]).iterdir():
    for record in warcio.ArchiveIterator(path.open("rb")):
        trafilatura.extract(record.content_stream().read(), fast=True, include_comments=False)
"""


def write_crawl(folder: Path, pages: list[bytes], count: int) -> None:
    for file in range(FILES):
        with (folder / f"{file}.warc.gz").open("wb") as output:
            writer = WARCWriter(output)
            for number in range(file, count, FILES):
                headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
                body = io.BytesIO(pages[number // FILES % len(pages)])
                url = f"https://{number}.news.example/story"
                record = writer.create_warc_record(url, "response", body, http_headers=headers)
                writer.write_record(record)


def timed(name: str, command: list[str], pages: int, scratch: str) -> None:
    environment = os.environ | {"TOOLROOMS_CORPUS_DIR": mkdtemp(dir=scratch)}
    began = os.times()
    subprocess.run(command, env=environment, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
    ended = os.times()
    cpu = ended.children_user + ended.children_system - began.children_user - began.children_system
    clock = ended.elapsed - began.elapsed
    print(f"{name}: {pages / cpu:.0f} pages a second of CPU, {pages / clock:.0f} by the clock")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=2000)
    parser.add_argument("--workers", default="1")
    parser.add_argument("--beside", help="Another release's toolrooms command.")
    flags = parser.parse_args()
    pages = [gzip.decompress(path.read_bytes()) for path in sorted(flags.folder.glob("*.html.gz"))]
    if not pages:
        parser.error(f"{flags.folder} holds no .html.gz files")
    print(
        f"{len(pages)} different pages, of {sum(map(len, pages)) / len(pages) / 1000:.0f} kB each"
    )
    with TemporaryDirectory() as scratch:
        crawl = Path(scratch, "crawl")
        crawl.mkdir()
        write_crawl(crawl, pages, flags.pages)
        build = ["corpus", "build", "c", str(crawl), "--workers", flags.workers]
        ours = [sys.executable, "-m", "toolrooms.cli.main", *build]
        commands = {
            "toolrooms": ours,
            "trafilatura": [sys.executable, "-W", "ignore", "-c", PEER, str(crawl)],
            "toolrooms, leaving out nearly all by --site": [*ours, "--site", "0.news.example"],
        }
        if flags.beside:
            commands[flags.beside] = [flags.beside, *build]
        for name, command in commands.items():
            timed(name, command, flags.pages, scratch)


if __name__ == "__main__":
    main()
