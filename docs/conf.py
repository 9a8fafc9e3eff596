"""Sphinx's settings. The pages are plain Markdown, laid out and linked as in the repository."""

import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

import sigmapath

ROOT = Path(__file__).parent.parent

project = "sigmapath"
release = sigmapath.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["scripts"]
default_role = "code"
myst_heading_anchors = 4

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False

autodoc_typehints = "none"
autodoc_member_order = "bysource"
autosummary_generate = False
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "scripts",
    "gallery_dirs": "examples",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),
    "download_all_examples": False,
    "notebook_extensions": set(),
    "min_reported_time": float("inf"),
    "write_computation_times": False,
    "show_signature": False,
    "remove_config_comments": True,
}


def copy_pages(source: Path) -> None:
    """Copies the pages and the files that they may link to. The README becomes the front page."""
    shutil.copytree(ROOT / "docs", source / "docs", dirs_exist_ok=True)
    # An example runs in its own folder, and may write there.
    shutil.copytree(ROOT / "examples", source / "scripts", dirs_exist_ok=True)
    for name in ("CHANGELOG.md", "DEVELOPERS.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, source)
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = [page.relative_to(source).as_posix() for page in sorted(source.glob("docs/*.md"))]
    # The menu follows the order of the README's table, where a page is linked last.
    pages.sort(key=lambda page: readme.rfind(f"({page})") % len(readme))
    menu = "\n".join([*pages, "examples/index", "reference/index", "DEVELOPERS", "CHANGELOG"])
    contents = f"```{{toctree}}\n:hidden:\n\n{menu}\n```\n"
    (source / "index.md").write_text(f"{readme}\n{contents}", "utf-8")


def write_reference(folder: Path) -> None:
    """Writes a page for each public name, and their index."""
    folder.mkdir(exist_ok=True)
    for name in sigmapath.__all__:
        page = f"{name}\n{'=' * len(name)}\n\n"
        if isinstance(getattr(sigmapath, name), type):
            page += (
                f".. autoclass:: sigmapath.{name}\n   :members:\n   :special-members: __call__\n"
            )
            page += "   :inherited-members: BaseException, tuple, object\n"
        else:
            page += f".. autofunction:: sigmapath.{name}\n"
        (folder / f"sigmapath.{name}.rst").write_text(page, "utf-8")
    names = "".join(f"   ~sigmapath.{name}\n" for name in sigmapath.__all__)
    title = "Classes and functions"
    index = f"{title}\n{'=' * len(title)}\n\n.. autosummary::\n   :toctree:\n   :nosignatures:\n\n"
    (folder / "index.rst").write_text(index + names, "utf-8")


def skip_member(_app: Sphinx, _kind: str, _name: str, member: object, *_: object) -> bool | None:
    """Leaves out the methods that come from scikit-learn, which its own manual describes."""
    return (getattr(member, "__module__", None) or "").startswith("sklearn") or None


def relink(_app: Sphinx, _page: str, text: list[str]) -> None:
    """Points links to the README and to examples at the pages made from them."""
    text[0] = re.sub(r"(\]\((?:\.\./)?)README\.md", r"\1index.md", text[0])
    text[0] = re.sub(r"(\]\((?:\.\./)?examples/\w+)\.py\)", r"\1.rst)", text[0])
    text[0] = re.sub(r"(\]\((?:\.\./)?examples)/?\)", r"\1/index.rst)", text[0])


def setup(app: Sphinx) -> None:
    copy_pages(app.srcdir)
    write_reference(app.srcdir / "reference")
    app.connect("source-read", relink)
    app.connect("autodoc-skip-member", skip_member)
