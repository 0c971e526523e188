"""Rank every model and peer on the same splits of ABIDE, as Markdown tables."""

import argparse
from pathlib import Path

from asdkit._phenotypes import require_phenotype
from asdkit.evaluation import compare, score_predictions
from benchmarks._harness import duration
from benchmarks.ranking._models import MODELS, RECOMMENDED
from benchmarks.ranking._runs import run

# No subject of these sites was seen while the recommended model was designed.
LOCKED_SITES = ["MAX_MUN", "PITT", "SBL", "STANFORD"]
TABLES = {
    "CC200, 10-fold": ("cc200", 10),
    "CC200, leave one site out": ("cc200", "site"),
    "Harvard-Oxford, 10-fold": ("ho", 10),
}
HEADER = """\
| Model | Accuracy | AUC | AUC less the recommended model's | Locked sites | Time |
| --- | --- | --- | --- | --- | --: |"""


def locked_scores(result):
    predictions = result.predictions
    locked = require_phenotype(predictions, "site").isin(LOCKED_SITES).to_numpy()
    rows = predictions[locked]
    scores = score_predictions(rows["y_true"], rows["y_pred"], rows["score"])
    return f"{scores['accuracy']:.3f} / {scores['auc']:.3f}"


def table_row(name, result, seconds, recommended):
    summary = result.summary()
    cells = [
        "{mean:.3f} ({mean_low:.3f} to {mean_high:.3f})".format(**summary.loc[metric])
        for metric in ("accuracy", "auc")
    ]
    gap = ""
    if result is not recommended:
        test = compare(result, recommended).loc["auc"]
        gap = "{difference:+.3f} ({low:+.3f} to {high:+.3f})".format(**test)
    cells = [name, *cells, gap, locked_scores(result), duration(seconds)]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.ranking", description=__doc__
    )
    parser.add_argument(
        "folder", type=Path, help="keeps finished runs; use a new one for new code"
    )
    parser.add_argument("--models", default="", help="run only names with this text")
    parser.add_argument("--tables", default="", help="run only titles with this text")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for title, (atlas, cv) in TABLES.items():
        if args.tables not in title:
            continue
        runs = {
            name: run(args.folder, name, make, atlas, cv, compute)
            for name, make in MODELS.items()
            for compute in [args.models in name or name == RECOMMENDED]
        }
        done = [(name, *found) for name, found in runs.items() if found]
        done.sort(key=lambda entry: -entry[1].scores["auc"].mean())
        print(f"\n### {title}\n\n{HEADER}")
        for entry in done:
            print(table_row(*entry, runs[RECOMMENDED][0]), flush=True)


if __name__ == "__main__":
    main()
