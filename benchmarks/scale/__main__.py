"""Print each estimator's CPU time and peak memory at ABIDE's size and ten times it."""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from benchmarks.scale._cases import CASES, LARGEST, SIZES, SPARSE_GCN, measure


def in_new_process(name, size):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, name, size).result()


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only names with this text")
    text = parser.parse_args().text
    print(f"| Estimator | {' | '.join(SIZES)} |\n| --- |{' --: |' * len(SIZES)}")
    for name in CASES:
        if text in name:
            cells = [in_new_process(name, size)[0] for size in SIZES.values()]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if text in SPARSE_GCN:
        cell, peak = in_new_process(SPARSE_GCN, LARGEST)
        print(f"\nThe sparse GCN on 50,000 x 800: {cell}; {peak:,.0f} MB in all.")


if __name__ == "__main__":
    main()
