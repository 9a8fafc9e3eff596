"""Progress bars. Even a disabled tqdm bar starts a thread, so none is made unless asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(title: str, total: int | None, verbose: bool) -> Iterator[Callable[[], object]]:
    """Yields the function to call after each step."""
    if not verbose:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=total) as bar:
        yield bar.update
