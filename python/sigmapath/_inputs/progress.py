"""Progress bars. Even a disabled tqdm bar starts a thread, so none is made unless asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# Takes the share of some work that is done.
Progress = Callable[[float], object] | None


@contextmanager
def progress(title: str, total: int | None, verbose: bool) -> Iterator[Callable[[], object]]:
    """Yields the function to call after each step."""
    if not verbose:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=total) as bar:
        yield bar.update


@dataclass
class FitBar:
    """Shows the share of a fit that is done, stage by stage."""

    show: Callable[[float], object]
    share: float = 0.0
    stage_end: float = 0.0

    def stage(self, end: float) -> None:
        """Ends a stage, and begins one that will bring the bar to `end`."""
        self.reach(self.stage_end)
        self.stage_end = end

    def reach(self, share: float) -> None:
        self.share = max(self.share, share)
        self.show(self.share)


_BAR: ContextVar[FitBar | None] = ContextVar("bar", default=None)


@contextmanager
def fit_bar(title: str, verbose: bool) -> Iterator[FitBar]:
    if not verbose:
        yield FitBar(lambda _: None)
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=100, bar_format="{l_bar}{bar}| {elapsed}", miniters=0) as shown:
        bar = FitBar(lambda share: shown.update(round(100 * share) - shown.n))
        token = _BAR.set(bar)
        try:
            yield bar
        finally:
            _BAR.reset(token)
        bar.reach(1)


def step_done() -> None:
    """After a pass over all the rows: moves any bar part of the way to its stage's end."""
    if bar := _BAR.get():
        bar.reach(bar.share + (bar.stage_end - bar.share) / 5)
