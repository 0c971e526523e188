"""Print every public feature's time beside its peer's, as a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from benchmarks._harness import run

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
TOPICS = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
THREAD_POOLS = ["OMP", "OPENBLAS", "MKL", "NUMBA"]
HEADER = """\
| Feature | Input | First call | asdkit | Peer | Peer's time | Ratio | Target |
| --- | --- | --: | --: | --- | --: | --: | --- |"""


def run_in_new_process(topic: str, clock: str, threads: int) -> None:
    # An empty numba cache puts compilation into the first call.
    with tempfile.TemporaryDirectory() as numba_cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": numba_cache}
        environment |= {f"{pool}_NUM_THREADS": str(threads) for pool in THREAD_POOLS}
        command = [sys.executable, "-m", "benchmarks", topic, "--clock", clock]
        subprocess.run([*command, "--in-process"], env=environment, check=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"of {', '.join(TOPICS)}")
    parser.add_argument("--threads", type=int, default=1, help="for both sides")
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    parser.add_argument("--in-process", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.in_process:
        for race in import_module(f"benchmarks.{args.topics[0]}").races():
            print(run(race, CLOCKS[args.clock]), flush=True)
        return
    print(HEADER, flush=True)
    for topic in args.topics or TOPICS:
        run_in_new_process(topic, args.clock, args.threads)


if __name__ == "__main__":
    main()
