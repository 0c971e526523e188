"""Independent tasks on joblib's active backend, Dask included."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

# A task's position, its result, and the warnings of another process.
_Outcome = tuple[int, Any, list[tuple[str, type[Warning]]]]


def run_tasks(
    function: Callable[[Any, Any], Any],
    shared: Any,
    tasks: Sequence[Any],
    *,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Iterator[tuple[int, Any]]:
    """Yield each task's position and ``function(shared, task)``, as they finish."""
    backend = get_active_backend()[0]
    parcel = _Parcel(shared)
    options: dict[str, Any] = {}
    run: Callable[..., _Outcome] = _run
    n_workers = joblib.effective_n_jobs(n_jobs)
    if hasattr(backend, "client"):
        run = _run_alone
        if n_workers > 1:
            parcel = _send_to_cluster(backend.client, parcel)
        else:  # In this process: joblib's Dask backend ignores n_jobs=1.
            options["backend"], n_jobs = "loky", 1
    elif isinstance(backend, LokyBackend) and backend.inner_max_num_threads is None:
        threads = _threads_per_worker(n_workers)
        options["backend"] = LokyBackend(inner_max_num_threads=threads)
        n_jobs = n_workers
    if backend.supports_return_generator:
        options["return_as"] = "generator_unordered"
    results = Parallel(n_jobs=n_jobs, **options)(
        delayed(run)(function, parcel, position, _Parcel(task), os.getpid())
        for position, task in enumerate(tasks)
    )
    progress = tqdm(results, total=len(tasks), unit="fit", disable=not verbose)
    for position, result, caught in progress:
        for message, category in caught:
            warnings.warn(message, category, stacklevel=2)
        yield position, result


class _Parcel:
    """A value that Dask neither looks into nor scatters."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def copy(self) -> "_Parcel":
        return _Parcel(self.content)


def _run(
    function: Callable[[Any, Any], Any],
    shared: _Parcel,
    position: int,
    task: _Parcel,
    caller: int,
) -> _Outcome:
    if os.getpid() == caller:
        return position, function(shared.content, task.content), []
    with warnings.catch_warnings(record=True) as caught:
        result = function(shared.content, task.content)
    return position, result, [(str(w.message), w.category) for w in caught]


def _run_alone(*arguments: Any) -> _Outcome:
    # Inner searches and unions would send their own tasks, and data, to the cluster.
    with joblib.parallel_config("sequential"):
        return _run(*arguments)


def _send_to_cluster(client: Any, parcel: _Parcel) -> Any:
    # Scattered data dies with its worker; a task's result can be computed again.
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return client.submit(_Parcel.copy, parcel, pure=False)


def _threads_per_worker(n_workers: int) -> int:
    # joblib would hand each worker the whole of an OMP_NUM_THREADS set for the job.
    share = max(1, joblib.cpu_count() // n_workers)
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(share, int(asked)) if asked.isdigit() and int(asked) else share
