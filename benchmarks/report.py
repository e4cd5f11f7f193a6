"""The size and cost of a report on 5,000 series, beside `compare` on the same data.

python benchmarks/report.py
"""

import sys
import tempfile
from pathlib import Path

from measuring import SHAKEDOWN, cost

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from study import four_systems

    with tempfile.TemporaryDirectory() as directory:
        table, page = Path(directory, "study.csv"), Path(directory, "report.html")
        four_systems().to_csv(table, index=False)
        compare = cost(SHAKEDOWN, "compare", table).seconds
        report = cost(SHAKEDOWN, "report", table, "-o", page).seconds
        size = page.stat().st_size / 1e6
    print(f"{size:.2f} MB; {report:.1f} s of CPU, {report / compare:.1f} times compare's")
