"""What file names say of a scan's task and processing, which a cohort must share."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from asdkit.datasets._batch import Problems
from asdkit.datasets._files import is_image
from asdkit.datasets._matching import START, without_visit

ENTITY = re.compile(
    rf"{START}(task-|desc-|stat-|space-|atlas-|seg-|rois_(?=[a-z]))([^\W_]+)"
)
SYNONYMS = {"seg": "atlas", "rois": "atlas"}
REST = re.compile(r"^rest(ing(state)?)?\d*$")


def stated_kind(path: Path) -> dict[str, str]:
    """Return the task, desc, stat, atlas and space, as far as the name has them."""
    # BIDS leaves desc out of the plain variant, so having none says something too.
    kind = {"desc": "none"}
    for prefix, label in ENTITY.findall(without_visit(path.name.lower())):
        entity = prefix[:-1]
        kind[SYNONYMS.get(entity, entity)] = REST.sub("rest", label)
    # Images must lie in their one atlas's space; tables have left theirs behind.
    if not is_image(path):
        kind.pop("space", None)
    return kind


def check_one_kind(paths: Sequence[Path], problems: Problems) -> None:
    """Note the files whose names state another kind than most do."""
    kinds = list(map(stated_kind, paths))
    usual: dict[str, str] = {}
    for (entity, label), _ in Counter(
        i for k in kinds for i in k.items()
    ).most_common():
        usual.setdefault(entity, label)
    for path, kind in zip(paths, kinds, strict=True):
        for entity, label in kind.items():
            if label != usual[entity]:
                problems.add(
                    f"Files whose {entity} is not the usual {usual[entity]!r} (choose "
                    "one with pattern=, or pass allow_mixed=True)",
                    path,
                )
