"""Measures that are not built in: bctpy's functions and the user's own."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from asdkit.graph._bitsets import Floats, Integers, unpack
from asdkit.graph._measures import (
    DEFAULT_MEASURES,
    GLOBAL_MEASURES,
    NODAL_MEASURES,
    Graphs,
)

_BUILT_IN = GLOBAL_MEASURES + NODAL_MEASURES


@dataclass(frozen=True)
class Measure:
    """A column name, and the built-in name, bctpy name or callable behind it."""

    name: str
    source: str | Callable[[Floats], Any]

    @property
    def built_in(self) -> bool:
        return self.source in _BUILT_IN

    def find_shape(self, n_nodes: int, trial: Callable[[], Graphs]) -> tuple[int, ...]:
        """Give the shape of one graph's value, by trial unless it is built in."""
        if self.built_in:
            return () if self.source in GLOBAL_MEASURES else (n_nodes,)
        return self._run(trial(), 0).shape

    def compute(self, graphs: Graphs, shape: tuple[int, ...]) -> Floats:
        """Give a row of values for each graph."""
        if self.built_in:
            return getattr(graphs, str(self.source)).reshape(len(graphs.bits), -1)
        values = [self._run(graphs, index) for index in range(len(graphs.bits))]
        for value in values:
            if value.shape != shape:
                raise ValueError(
                    f"The measure {self.name!r} gave shape {value.shape} for one graph "
                    f"and {shape} for another. Pass a callable that gives one shape."
                )
        return np.reshape(values, (len(values), -1))

    def _run(self, graphs: Graphs, index: int) -> Floats:
        adjacency = unpack(graphs.bits[index])
        try:
            if isinstance(self.source, str):
                value = _run_bctpy(self.source, adjacency, lambda: graphs.module[index])
            else:
                value = self.source(adjacency)
        except Exception as error:
            error.add_note(f"Raised by the measure {self.name!r}.")
            raise
        try:
            return np.asarray(value, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"The measure {self.name!r} must give a number or an array of numbers, "
                f"but gave a {type(value).__name__}."
            ) from error


def resolve_measures(measures: Any) -> list[Measure]:
    """Read the ``measures`` parameter."""
    if measures is None:
        measures = DEFAULT_MEASURES
    elif isinstance(measures, Mapping):
        measures = measures.items()
    elif isinstance(measures, str) or callable(measures):
        measures = [measures]

    resolved: dict[str, Measure] = {}
    for position, item in enumerate(measures):
        is_pair = isinstance(item, tuple) and len(item) == 2
        name, source = item if is_pair else (_default_name(item, position), item)
        if not callable(source) and source not in _BUILT_IN:
            _check_bctpy(source)
        if name in resolved:
            raise ValueError(
                f"measures holds {name!r} twice. Name each with a (name, measure) pair."
            )
        resolved[name] = Measure(str(name), source)
    if not resolved:
        raise ValueError("measures is empty. Use None for the default measures.")
    return list(resolved.values())


def _default_name(source: Any, position: int) -> str:
    if isinstance(source, str):
        return source
    name = getattr(getattr(source, "func", source), "__name__", "")
    return name if name.isidentifier() else f"measure_{position}"


def _check_bctpy(name: Any) -> None:
    import bct

    functions = dict(inspect.getmembers(bct, inspect.isfunction))
    if not isinstance(name, str) or name not in functions:
        close = difflib.get_close_matches(
            str(name).lower(), [*_BUILT_IN, *functions], 1
        )
        raise ValueError(
            f"Unknown measure {name!r}. "
            + (f"Did you mean {close[0]!r}? " if close else "")
            + "measures takes callables, the names of bctpy functions, and "
            + ", ".join(_BUILT_IN)
        )
    _, *parameters = inspect.signature(functions[name]).parameters.values()
    needed = [
        p.name for p in parameters if p.default is p.empty and p.name not in {"ci", "d"}
    ]
    if needed:
        raise ValueError(
            f"bctpy's {name} also needs {', '.join(needed)}. Put "
            f"functools.partial(bct.{name}, {needed[0]}=...) in measures."
        )


def _run_bctpy(name: str, adjacency: Floats, modules: Callable[[], Integers]) -> Any:
    import bct

    function = getattr(bct, name)
    parameters = inspect.signature(function).parameters
    options: dict[str, Any] = {}
    if "seed" in parameters:
        options["seed"] = 0
    if "d" in parameters:  # PageRank's usual damping.
        options["d"] = 0.85
    if "ci" in parameters and parameters["ci"].default is inspect.Parameter.empty:
        options["ci"] = modules() + 1
    with np.errstate(divide="ignore", invalid="ignore"):
        if name == "charpath":  # It takes distances, and would misread adjacency.
            value = function(bct.distance_bin(adjacency), include_infinite=False)
        else:
            value = function(adjacency, **options)
    first = value[0] if isinstance(value, tuple) else value
    return np.nan_to_num(np.real_if_close(first), nan=0.0, posinf=0.0, neginf=0.0)
