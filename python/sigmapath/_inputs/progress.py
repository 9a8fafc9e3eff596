"""Progress bars. Even a disabled tqdm bar starts a thread, so none is made unless asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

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


@contextmanager
def share_done(title: str, verbose: bool) -> Iterator[Callable[[float], object]]:
    """Yields the function to call with the share of the work that is done."""
    if not verbose:
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=100, bar_format="{l_bar}{bar}| {elapsed}") as bar:
        yield lambda share: bar.update(max(0, round(100 * share) - bar.n))
