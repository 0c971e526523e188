import ast
import re
import subprocess
import sys
from configparser import ConfigParser
from importlib import import_module
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import asdkit

ROOT = Path(__file__).parents[1]
SETUP = ConfigParser()
SETUP.read(ROOT / "setup.cfg")
REQUIREMENTS = [
    *SETUP["options"]["install_requires"].split(),
    *SETUP["options.extras_require"]["dask"].split(),
]
LOWER_BOUNDS = dict(
    re.match(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", line).groups() for line in REQUIREMENTS
)


def libraries_loaded_by(code):
    """Return what ``code`` imports in a new process, bar the standard library."""
    script = (
        "import sys\nbefore = set(sys.modules)\n"
        f"{code}\nprint(*set(sys.modules) - before)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    modules = run.stdout.splitlines()[-1].split()
    return {name.partition(".")[0] for name in modules} - sys.stdlib_module_names


def test_importing_asdkit_loads_no_library():
    assert libraries_loaded_by("import asdkit") == {"asdkit"}


@pytest.mark.parametrize("name", ["plotting", "report", "reproduce"])
def test_subpackages_load_on_first_use(name):
    assert asdkit.__getattr__(name) is import_module(f"asdkit.{name}")


@pytest.mark.parametrize("command", [[], ["evaluate"], ["reproduce"]], ids=str)
def test_help_loads_no_library(command):
    code = f"""
from contextlib import suppress
from asdkit.cli import main
with suppress(SystemExit):
    main({[*command, "--help"]})
"""
    assert libraries_loaded_by(code) == {"asdkit"}


def test_graph_measures_and_the_recommended_model_load_no_torch():
    code = """
from asdkit import Connectivity, GraphTheoryFeatures
from asdkit.datasets import make_cohort
from asdkit.evaluation import evaluate
from asdkit.pipelines import make_recommended
cohort = make_cohort(n_subjects=30, n_regions=10, random_state=0)
GraphTheoryFeatures().fit_transform(Connectivity().fit_transform(cohort.timeseries))
evaluate(make_recommended(), cohort.timeseries, cohort.target, cv=2)
"""
    loaded = libraries_loaded_by(code)
    assert "sklearn" in loaded
    assert not loaded & {"torch", "skorch", "dcor", "bct", "nilearn", "matplotlib"}


def test_every_imported_library_is_declared():
    imported = set()
    for path in ROOT.glob("asdkit/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    imported -= {*sys.stdlib_module_names, "asdkit", "distributed"}  # dask's extra
    providers = packages_distributions()
    assert {providers[name][0].lower() for name in imported} <= set(LOWER_BOUNDS)


def test_the_oldest_constraints_are_the_lower_bounds():
    text = (ROOT / "constraints-oldest.txt").read_text()
    assert dict(re.findall(r"^([\w-]+)==(\S+)$", text, re.MULTILINE)) == LOWER_BOUNDS


def test_every_data_file_is_packaged():
    patterns = SETUP["options.package_data"]["*"].split(", ")
    # setuptools matches each pattern from each package's folder, and no deeper.
    packages = [path.parent for path in ROOT.glob("asdkit/**/__init__.py")]
    packaged = {
        path
        for package in packages
        for pattern in ["*.py", *patterns]
        for path in package.glob(pattern)
    }
    files = ROOT.glob("asdkit/**/[!.]*.*")
    assert {path for path in files if "__pycache__" not in path.parts} == packaged


def test_the_citation_and_changelog_name_this_version():
    assert f"\nversion: {asdkit.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {asdkit.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_the_api_reference_lists_every_public_name():
    page = (ROOT / "docs" / "api.rst").read_text()
    _, *parts = re.split(r"^\.\. (?:auto)?module:: (\S+)$", page, flags=re.MULTILINE)
    assert "asdkit" in parts
    for module, section in zip(parts[::2], parts[1::2], strict=True):
        listed = re.findall(r"^(?:   |\.\. data:: )(\w+)$", section, re.MULTILINE)
        assert sorted(listed) == sorted(import_module(module).__all__)
