"""Turn paths, globs and folders into the names of files. Names are absolute, with links kept."""

# Thousands of names are listed again and again, and pathlib is several times slower.
# ruff: noqa: PTH109, PTH111, PTH112, PTH113, PTH116, PTH118, PTH120

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wcmatch import glob

from skidway.shipping.options import Filters

STDIN = "-"


@dataclass(slots=True)
class Listing:
    files: dict[str, bool] = field(default_factory=dict)  # Whether each was asked for by name.
    pipes: list[str] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)  # Where new files are likely to appear.
    missing: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)


class Inputs:
    def __init__(
        self, paths: Sequence[str], filters: Filters, is_recursive: bool, own: Path | None = None
    ) -> None:
        """`own` is the folder that the command itself writes to."""
        self._filters = filters
        self._is_included, self._is_excluded = _matcher(filters.include), _matcher(filters.exclude)
        self._is_shut = _matcher(filters.exclude_dir)
        self._is_recursive = is_recursive
        self._own = tuple({f"{own.absolute()}/", f"{own.resolve()}/"}) if own else ()
        self._flags = glob.GLOBSTAR | (glob.FOLLOW if filters.follow_symlinks else 0)
        self._has_stdin = STDIN in paths
        self._names: dict[str, None] = {}
        self._globs: list[str] = []
        for path in (os.path.expanduser(path) for path in paths if path != STDIN):
            if os.path.lexists(path) or not any(sign in path for sign in "*?["):
                self._names[_absolute(path)] = None
            else:
                self._globs.append(_absolute(os.path.join(glob.escape(os.getcwd()), path)))

    @property
    def is_open_ended(self) -> bool:
        """Whether files of other names could turn up."""
        return bool(self._globs) or (self._is_recursive and any(map(os.path.isdir, self._names)))

    def is_glob(self, name: str) -> bool:
        return name in self._globs

    def list(self) -> Listing:
        listing = Listing(pipes=[STDIN] if self._has_stdin else [])
        for name in self._names:
            listing.folders.add(os.path.dirname(name))
            if os.path.isfile(name):
                listing.files[name] = True
            elif os.path.isdir(name) and self._is_recursive:
                self._walk(name, listing)
            elif os.path.isdir(name):
                listing.faults[name] = "it is a folder; add -R to read the files in it"
            else:
                try:
                    os.stat(name)
                    listing.pipes.append(name)
                except FileNotFoundError:
                    listing.missing.append(name)
                except OSError as error:
                    listing.faults[name] = str(error.strerror)
        for pattern in self._globs:
            listing.folders.add(root := _fixed_part(pattern))
            matches = sorted(glob.iglob(pattern, flags=self._flags))
            listing.missing += [] if matches else [pattern]
            for name in matches:
                if self._is_recursive and os.path.isdir(name):
                    self._walk(name.rstrip("/"), listing)
                elif self._passes(name, root) and os.path.isfile(name):
                    listing.files.setdefault(name, False)
                    listing.folders.add(name.rpartition("/")[0] or "/")
        return listing

    def covers(self, name: str) -> bool:
        """Whether a file of this name would be read, if there were one."""
        if name in self._names:
            return True
        places = [name, *(map(str, Path(name).parents) if self._is_recursive else ())]
        roots = [place for place in places if place in self._names] + [
            _fixed_part(pattern)
            for pattern in self._globs
            if glob.globfilter(places, pattern, flags=self._flags)
        ]
        return any(self._passes(name, root) for root in roots)

    def _walk(self, root: str, listing: Listing) -> None:
        def note(error: OSError) -> None:
            listing.faults[error.filename] = str(error.strerror)

        visited: set[str] = set()
        for folder, folders, names in os.walk(root, True, note, self._filters.follow_symlinks):
            if (real := os.path.realpath(folder)) in visited or f"{real}/" in self._own:
                folders.clear()
                continue
            visited.add(real)
            listing.folders.add(folder)
            folders[:] = sorted(f for f in folders if not self._is_shut(f"{folder}/{f}"))
            for name in sorted(os.path.join(folder, name) for name in names):
                if self._passes(name, root) and os.path.isfile(name):
                    listing.files.setdefault(name, False)

    def _passes(self, name: str, root: str) -> bool:
        filters = self._filters
        if name.startswith(self._own) or (filters.exclude and self._is_excluded(name)):
            return False
        if filters.exclude_dir and any(map(self._is_shut, _between(root, name))):
            return False
        return not filters.include or self._is_included(name)


def _absolute(path: str) -> str:
    """After a link, `..` does not undo the step before it, so only the system can resolve it."""
    folder, name = os.path.split(Path(path).absolute())
    before, dots, after = f"{folder}/".rpartition("/../")
    return str(Path(os.path.realpath(before + dots), after, name) if dots else Path(folder, name))


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A pattern is held against the end of the path."""
    rooted = [each if each.startswith("/") else f"/**/{each.rstrip('/')}" for each in patterns]
    return glob.compile(rooted, flags=glob.GLOBSTAR | glob.DOTGLOB).match


def _between(root: str, name: str) -> Iterator[str]:
    while len(name := os.path.dirname(name)) > len(root):
        yield name


def _fixed_part(pattern: str) -> str:
    first = min(at for sign in "*?[" if (at := f"{pattern}{sign}".find(sign)) >= 0)
    return os.path.dirname(pattern[:first])
