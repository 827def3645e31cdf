"""Print the calibration of nissl.stats as a Markdown table."""

import argparse

from nissl.benchmarks import calibration


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=calibration.RUNS, help="simulated studies per case")
    parser.add_argument("--only", default="", help="run the cases whose name contains this")
    options = parser.parse_args()
    calibration.main(options.runs, options.only)


if __name__ == "__main__":
    main()
