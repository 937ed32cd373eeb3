"""Speed and peak memory of writing and reading long recordings: python benchmarks/files.py"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lobekit import open_output, open_recording

CHANNELS = [f"EEG {i}" for i in range(8)]
BYTES_PER_ROW = {".csv": 63, ".wav": 32, ".edf": 16, ".bdf": 24, ".npy": 64}


def write(path: Path, megabytes: int) -> None:
    block = np.random.default_rng(0).laplace(0, 100, (10_000, len(CHANNELS))).round(2)
    with open_output(path, CHANNELS, 1000) as output:
        for _ in range(megabytes * 10**6 // BYTES_PER_ROW[path.suffix] // len(block)):
            output.write(block)


def scan(path: Path) -> None:
    for _ in open_recording(path).blocks():
        pass


def cost(job: Callable[..., None], *arguments: object) -> tuple[float, float]:
    """CPU seconds, and the process's peak resident megabytes."""
    start = time.process_time()
    job(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    sizes = parser.parse_args().megabytes
    print("| Format | Size, MB | Read, MB/s | Read, peak MB | Write, MB/s | Write, peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    fresh_processes = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with fresh_processes as pool, tempfile.TemporaryDirectory(dir=".") as folder:
        for suffix in BYTES_PER_ROW:
            for megabytes in sizes:
                path = Path(folder, f"long{suffix}")
                writing = pool.apply(cost, (write, path, megabytes))
                reading = pool.apply(cost, (scan, path))
                size = path.stat().st_size / 1e6
                path.unlink()
                figures = [f"{size / cpu:.0f} | {peak:.0f}" for cpu, peak in (reading, writing)]
                print(f"| {suffix[1:].upper()} | {size:.0f} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
