"""`symnmf report DIR`: writes DIR/report.html, and each figure as PNG and PDF in DIR/figures."""

import json
import sys
from pathlib import Path

FORMAT_VERSION = 1


def main() -> int:
    folder = Path(sys.argv[1])
    try:
        from clusters_page import write_clusters
        from monitor_page import write_monitor
        from page import Page
    except ImportError as error:
        print(
            f"error: the report needs h5py and matplotlib ({error}); install them, or set SYMNMF_PYTHON",
            file=sys.stderr,
        )
        return 1
    try:
        summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
        if summary["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"its format version, {summary['format_version']}, is from a later release"
            )
        writers = {"cluster": write_clusters, "factor": write_clusters, "monitor": write_monitor}
        if summary["command"] not in writers:
            raise ValueError(f"it comes from `{summary['command']}`")
        page = Page(folder, summary, FORMAT_VERSION)
        writers[summary["command"]](page)
        print(f"report: {page.save()}")
    except (OSError, ValueError, KeyError) as error:
        print(
            f"error: cannot report on {folder} as the output of cluster, factor or monitor: {error}",
            file=sys.stderr,
        )
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
