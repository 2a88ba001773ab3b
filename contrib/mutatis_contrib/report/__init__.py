"""Pictures of runs, networks and comparisons, and the pages that hold them."""

from mutatis.extension import require_extra

require_extra("report", "a report", "matplotlib")

from mutatis_contrib.report.charts import comparison_figure, figures  # noqa: E402
from mutatis_contrib.report.network import network_figure  # noqa: E402
from mutatis_contrib.report.pages import write_comparison, write_report  # noqa: E402

__all__ = ["comparison_figure", "figures", "network_figure", "write_comparison", "write_report"]
