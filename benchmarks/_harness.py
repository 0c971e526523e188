"""One job, timed in asdkit and in a peer, side by side."""

import gc
from collections.abc import Callable
from dataclasses import dataclass

Clock = Callable[[], float]

MOST_RUNS = 5
SECONDS_PER_SIDE = 3.0


@dataclass(frozen=True)
class Race:
    """The same job for asdkit and a peer.

    A side's time is multiplied by its scale: above 1 for a slow peer that runs only
    a share of the job, below 1 to report one epoch of many.
    """

    feature: str
    size: str
    ours: Callable[[], object]
    peer: str
    theirs: Callable[[], object]
    target: float | None = None
    our_scale: float = 1.0
    their_scale: float = 1.0


def time_once(job: Callable[[], object], clock: Clock) -> float:
    gc.collect()
    start = clock()
    job()
    return clock() - start


def time_best(job: Callable[[], object], clock: Clock) -> tuple[float, float]:
    """Return the time of the first call, and the best of all calls."""
    times = [time_once(job, clock)]
    while len(times) < MOST_RUNS and sum(times[1:]) < SECONDS_PER_SIDE:
        times.append(time_once(job, clock))
    return times[0], min(times)


def run(race: Race, clock: Clock) -> str:
    """Run a race and return its row of the table."""
    first, ours = (race.our_scale * t for t in time_best(race.ours, clock))
    theirs = race.their_scale * time_best(race.theirs, clock)[1]
    ratio = theirs / ours
    target = "" if race.target is None else f"{race.target:g}x"
    if race.target is not None and ratio < race.target:
        target += ", missed"
    cells = [race.feature, race.size, duration(first), duration(ours), race.peer]
    cells += [duration(theirs), f"{ratio:,.{1 if ratio < 20 else 0}f}x", target]
    return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 999.5 else f"{seconds:,.0f} s"
