"""python -m benchmarks [NAME...] [--json]"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import torch

from benchmarks.dataset import features, questions, subwords
from benchmarks.decoding import decoding
from benchmarks.interfaces import interfaces, translating
from benchmarks.measuring import Bench
from benchmarks.training import agreement, five_losses, overhead, streaming, training
from benchmarks.whole_runs import first_step, nothing_to_do, tenfold
from camt.cli.printing import print_table

USUAL = (
    *(training, five_losses, first_step, decoding, features, subwords, questions, nothing_to_do, overhead, agreement),
    *(translating, interfaces),
)
CASES = {case.__name__: case for case in (*USUAL, tenfold, streaming)}

parser = argparse.ArgumentParser("python -m benchmarks", description="Time each stage beside its baseline.")
parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)}; by default all but the last two")
parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="laid out as for the tests")
parser.add_argument("--store", type=Path, default=Path("camt-store/benchmarks"), help="keeps the untimed inputs")
parser.add_argument("--json", action="store_true")

if __name__ == "__main__":
    options = parser.parse_args()
    if unknown := set(options.names) - CASES.keys():
        parser.error(f"no benchmark {', '.join(unknown)}")
    rows = []
    for case in [CASES[name] for name in options.names] or USUAL:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(options.data.resolve(), options.store.resolve(), Path(scratch), torch.cuda.is_available())
            for row in case(bench):
                print(f"{row['name']}: {row['ours']}", file=sys.stderr)
                rows.append(row)
    if options.json:
        print(json.dumps(rows))
    elif rows:
        print_table(list(rows[0]), (["" if value is None else str(value) for value in row.values()] for row in rows))
