"""What the races share: choosing the runners, and the table of their times."""

import argparse
import shutil
import statistics
import sys
from pathlib import Path

BENCHES = Path(__file__).resolve().parent
QEMU = ["qemu-system-i386", "-accel", "tcg", "-display", "none", "-nic", "none", "-no-reboot"]
# The runners that a speed-up is measured against.
PEERS = ["dosbox", "dosbox-x", "qemu"]

# Seconds, or a word for why there are none.
Figure = float | str


def options(description: str, limit: float) -> argparse.ArgumentParser:
    """The options that every race has."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    release = BENCHES.parent / "target/release/jitdos"
    parser.add_argument("--jitdos", type=absolute_file, default=str(release), help="default: the release build")
    parser.add_argument("--only", metavar="RUNNER,...", help="default: jitdos and every peer that is installed")
    parser.add_argument("--limit", type=float, default=limit, help="seconds for one run (default: %(default)s)")
    return parser


def absolute_file(name: str) -> Path:
    path = Path(name).resolve()
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"there is no file {name}")
    return path


def check_names(chosen: list[str], known: list[str]) -> None:
    for name in chosen:
        if name not in known:
            sys.exit(f"there is no {name}; choose from {', '.join(known)}")


def choose(commands: dict[str, list[str]], only: str | None) -> dict[str, list[str]]:
    """The commands of the runners that are wanted and installed."""
    names = only.split(",") if only else [name for name in commands if not name.endswith("-interp")]
    check_names(names, list(commands))
    chosen = {}
    for name in names:
        if shutil.which(commands[name][0]):
            chosen[name] = commands[name]
        else:
            print(f"{commands[name][0]} is not installed, and is left out", file=sys.stderr)
    return chosen


class Table:
    """Prints each row as it is measured, and the means at the end."""

    def __init__(self, runners: list[str]) -> None:
        self.runners = runners
        self.speed_ups: dict[str, float] = {}
        self.shares: list[float] = []
        self.failures: list[str] = []
        self.print_row("seconds", [*runners, "speed-up", *(["of native"] if "native" in runners else [])])

    @staticmethod
    def print_row(label: str, cells: list[Figure]) -> None:
        texts = (cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)
        print(f"{label:12}" + "".join(f"{text:>14}" for text in texts), flush=True)

    def add(self, label: str, figures: dict[str, Figure], counts: bool = True) -> None:
        """Prints a row. One that `counts` is part of the means."""
        times = {runner: figure for runner, figure in figures.items() if not isinstance(figure, str)}
        if any(runner.startswith("jitdos") and runner not in times for runner in figures):
            self.failures.append(label)
        cells = [figures.get(runner, "-") for runner in self.runners]
        if counts and "jitdos" in times:
            peers = [times[peer] for peer in PEERS if peer in times]
            if peers:
                self.speed_ups[label] = min(peers) / times["jitdos"]
            cells.append(f"{self.speed_ups[label]:.2f}" if peers else "-")
            if "native" in times:
                self.shares.append(times["native"] / times["jitdos"])
                cells.append(f"{self.shares[-1]:.0%}")
        self.print_row(label, cells)

    def finish(self) -> None:
        """Prints the means. Ends the program with an error if jitdos has failed anywhere."""
        if self.speed_ups:
            mean = statistics.geometric_mean(self.speed_ups.values())
            label, least = min(self.speed_ups.items(), key=lambda item: item[1])
            print(f"geometric mean: {mean:.2f} times the best peer; the least is {least:.2f}, on {label}")
        if self.shares:
            print(f"geometric mean: {statistics.geometric_mean(self.shares):.0%} of the host's own speed")
        if self.failures:
            sys.exit(f"jitdos gave no right answer on {', '.join(self.failures)}")
