"""`symnmf report DIR`: writes DIR/report.html, and each figure as PNG and PDF in DIR/figures."""

import sys
from pathlib import Path


def main() -> int:
    folder = Path(sys.argv[1])
    try:
        from .pages import page_of
    except ImportError as error:
        print(
            f"error: the report needs h5py and matplotlib ({error}); install them, or set SYMNMF_PYTHON",
            file=sys.stderr,
        )
        return 1
    try:
        print(f"report: {page_of(folder).save()}")
    except FileExistsError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (OSError, ValueError, KeyError) as error:
        print(
            f"error: cannot report on {folder} as the output of cluster, factor, risk, portfolio, monitor, nmf or svd: {error}",
            file=sys.stderr,
        )
        return 2
    return 0
