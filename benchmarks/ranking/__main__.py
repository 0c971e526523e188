"""Rank every model and peer on the same splits of ABIDE, as Markdown tables."""

import argparse
import re
from pathlib import Path

from asdkit._phenotypes import require_phenotype
from asdkit.evaluation import compare, score_predictions
from benchmarks._harness import duration
from benchmarks.ranking._models import MODELS, RECOMMENDED
from benchmarks.ranking._runs import SEEDS, as_repeats, run

# These sites were left out of the search for the recommended model.
LOCKED_SITES = ["MAX_MUN", "PITT", "SBL", "STANFORD"]
TABLES = {
    "CC200, 10-fold": ("cc200", 10),
    "CC200, leave one site out": ("cc200", "site"),
    "Harvard-Oxford, 10-fold": ("ho", 10),
}
HEADER = """\
| Model | Accuracy | AUC | AUC gap | Locked sites | Runs | Time |
| --- | --- | --- | --- | --- | --: | --: |"""


def locked_scores(result):
    predictions = result.predictions
    locked = require_phenotype(predictions, "site").isin(LOCKED_SITES).to_numpy()
    rows = predictions[locked]
    scores = score_predictions(rows["y_true"], rows["y_pred"], rows["score"])
    return f"{scores['accuracy']:.3f} / {scores['auc']:.3f}"


def table_row(name, runs, recommended, atlas):
    """Return a model's mean AUC and its row."""
    result = as_repeats(runs, atlas)
    summary = result.summary()
    cells = [
        "{mean:.3f} ({mean_low:.3f} to {mean_high:.3f})".format(**summary.loc[metric])
        for metric in ("accuracy", "auc")
    ]
    gap = ""
    if name != RECOMMENDED:
        test = compare(result, as_repeats(recommended[: len(runs)], atlas)).loc["auc"]
        gap = "{difference:+.3f} ({low:+.3f} to {high:+.3f})".format(**test)
    seconds = duration(min(seconds for _, seconds in runs))
    cells = [name, *cells, gap, locked_scores(result), str(len(runs)), seconds]
    return summary.loc["auc", "mean"], f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.ranking", description=__doc__
    )
    add = parser.add_argument
    add("folder", type=Path, help="keeps finished runs; use a new one for new code")
    add("--models", default="", help="run only the names that match this pattern")
    add("--tables", default="", help="run only the titles that match this pattern")
    add("--shuffles", type=int, default=len(SEEDS), help="run only the first so many")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    wanted = {name: args.shuffles for name in MODELS if re.search(args.models, name)}
    wanted[RECOMMENDED] = len(SEEDS)
    for title, (atlas, cv) in TABLES.items():
        if not re.search(args.tables, title):
            continue
        runs = {
            name: run(args.folder, name, make, atlas, cv, wanted.get(name, 0))
            for name, make in MODELS.items()
        }
        rows = [
            table_row(name, kept, runs[RECOMMENDED], atlas)
            for name, kept in runs.items()
            if kept
        ]
        print(f"\n### {title}\n\n{HEADER}")
        print(*(row for _, row in sorted(rows, reverse=True)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
