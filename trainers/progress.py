"""A run's progress bar, for a terminal or a notebook."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def progress_bar(
    generations: int, shown: bool = True
) -> Iterator[Callable[[Mapping[str, float]], None]]:
    """Give a function to call with each row of the history."""
    if not shown:
        yield lambda row: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    # A notebook redraws a line as a terminal does; rich's own way there would need ipywidgets.
    console = Console(
        file=sys.stderr, force_jupyter=False, force_terminal=Console().is_jupyter or None
    )
    columns = BarColumn(), MofNCompleteColumn(), "{task.description}", TimeRemainingColumn()
    bar = Progress(*columns, console=console, refresh_per_second=4)
    task = bar.add_task("", total=generations)

    def show(row: Mapping[str, float]) -> None:
        bar.start()  # not before the first generation, so that an early error stands alone
        rate = row["agent_steps"] / max(row["seconds"], 1e-6)
        text = f"best return {row['best_return']:.3f}   {rate:,.0f} steps/s"
        bar.update(task, completed=row["generation"] + 1, description=text)

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
