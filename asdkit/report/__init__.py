"""Results on disk: CSV tables and one self-contained HTML page."""

from asdkit.report._cohort import describe_cohort
from asdkit.report._evaluation import make_report
from asdkit.report._files import new_folder, write_csv
from asdkit.report._page import Report, versions

__all__ = [
    "Report",
    "describe_cohort",
    "make_report",
    "new_folder",
    "versions",
    "write_csv",
]
