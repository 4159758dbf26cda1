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
from benchmarks.large_table import large_table
from benchmarks.measuring import Bench
from benchmarks.quality import chinese, czech, french, german, probes, reproduction, tuning
from benchmarks.training import agreement, five_losses, overhead, streaming, training
from benchmarks.whole_runs import first_step, nothing_to_do, tenfold
from camt.cli.printing import print_table
from camt.schemas.loading import parse_overrides

USUAL = (
    *(training, five_losses, first_step, decoding, features, subwords, questions, nothing_to_do, overhead, agreement),
    *(translating, interfaces),
)
LONG = (tenfold, streaming, german, probes, french, chinese, czech, reproduction, tuning, large_table)
CASES = {case.__name__: case for case in (*USUAL, *LONG)}

parser = argparse.ArgumentParser("python -m benchmarks", description="Measure speed and scores beside their baselines.")
parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)}; by default those before tenfold")
parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="laid out as for the tests")
parser.add_argument("--store", type=Path, default=Path("camt-store/benchmarks"), help="keeps the untimed inputs")
parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="of the models that are scored")
parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of those models")
parser.add_argument("--json", action="store_true")

if __name__ == "__main__":
    options = parser.parse_args()
    if unknown := set(options.names) - CASES.keys():
        parser.error(f"no benchmark {', '.join(unknown)}")
    rows = []
    for case in [CASES[name] for name in options.names] or USUAL:
        with tempfile.TemporaryDirectory() as scratch:
            folders = options.data.resolve(), options.store.resolve(), Path(scratch)
            bench = Bench(*folders, torch.cuda.is_available(), options.seeds, parse_overrides(options.set))
            for row in case(bench):
                print(f"{row['name']}: {row['ours']}", file=sys.stderr)
                rows.append(row)
    if options.json:
        print(json.dumps(rows))
    elif rows:
        print_table(list(rows[0]), (["" if value is None else str(value) for value in row.values()] for row in rows))
