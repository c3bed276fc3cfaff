"""WARC pages a second through `toolrooms corpus build`, for one worker and for two.

    python bench/warc_speed.py FOLDER [--pages 2000]

FOLDER holds saved pages as `*.html.gz`. They are captured again and again, each time under a new
address, into eight WARC files. The time is the whole command's, start-up and joining included.
"""

import argparse
import gzip
import io
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

FILES = 8


def write_crawl(folder: Path, pages: list[bytes], count: int) -> None:
    for file in range(FILES):
        with (folder / f"{file}.warc.gz").open("wb") as output:
            writer = WARCWriter(output)
            for number in range(file, count, FILES):
                headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
                body = io.BytesIO(pages[number // FILES % len(pages)])
                url = f"https://news.example/{number}"
                record = writer.create_warc_record(url, "response", body, http_headers=headers)
                writer.write_record(record)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=2000)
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
        environment = os.environ | {"TOOLROOMS_CORPUS_DIR": scratch}
        for workers in (1, 2):
            command = [sys.executable, "-m", "toolrooms.cli.main", "corpus", "build"]
            command += [f"by{workers}", str(crawl), "--workers", str(workers)]
            began = time.perf_counter()
            subprocess.run(command, env=environment, check=True)
            seconds = time.perf_counter() - began
            print(f"--workers {workers}: {flags.pages / seconds:.1f} pages/s ({seconds:.1f} s)")


if __name__ == "__main__":
    main()
