"""Unpacks tar and zip archives, which may come from anyone, without writing outside their folder.

An environment needs symbolic links that lead anywhere, as a venv's `bin/python` does. So links are
allowed, and never followed. Two rules see to that:

1. A name, and the target of a hard link, must be relative and have no `..`.
2. Symbolic links are made last, when all files and folders exist, their own folders included.

While anything is written, the folder therefore holds no link, and a name that passes rule 1 lies
inside it. An archive with both a link `a` and a file `a/b` fails, since `a` is a folder by then.
"""

import os
import shutil
import stat
import tarfile
import time
import zipfile
from contextlib import suppress
from typing import IO

from iskra._runtime._native import IoError

_LONGEST_LINK = 4096


class _Destination:
    """A new folder, which takes the members of one archive. A later one replaces an earlier."""

    def __init__(self, folder: str) -> None:
        os.mkdir(folder)
        self._folder = folder
        self._links: dict[str, str] = {}  # The target of each symbolic link that is still to make.

    def _path(self, name: str) -> str:
        if name.startswith("/") or ".." in name.split("/"):
            raise ValueError(f"{name!r} would lie outside the archive's folder")
        return os.path.normpath(os.path.join(self._folder, name))

    def _free_path(self, name: str) -> str:
        path = self._path(name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._links.pop(path, None)
        with suppress(FileNotFoundError):
            os.unlink(path)
        return path

    def add_folder(self, name: str) -> None:
        os.makedirs(self._path(name), exist_ok=True)

    def add_file(self, name: str, content: IO[bytes], mode: int, modified: float) -> None:
        path = self._free_path(name)
        with open(path, "xb") as file:
            shutil.copyfileobj(content, file)
        os.chmod(path, 0o755 if mode & 0o111 else 0o644)
        # Python compiles a module again if its time is not the one that its .pyc file holds.
        os.utime(path, (modified, modified))

    def add_symbolic_link(self, name: str, target: str) -> None:
        self._links[self._free_path(name)] = target

    def add_hard_link(self, name: str, target: str) -> None:
        original = self._path(target)
        if original in self._links:
            self.add_symbolic_link(name, self._links[original])
        elif original != self._path(name):
            os.link(original, self._free_path(name))

    def make_links(self) -> None:
        for path in self._links:
            if os.path.isdir(path):
                name = os.path.relpath(path, self._folder)
                raise ValueError(f"it would write through its link {name!r}")
        for path, target in self._links.items():
            os.symlink(target, path)


def _check_end(archive: tarfile.TarFile) -> None:
    """Raises an error unless the members were followed by the zeros that end a tar archive.

    `tarfile` takes a damaged or missing header for the end. Reading on also checks gzip's checksum.
    """
    stream = archive.fileobj
    assert stream is not None
    is_whole = stream.tell() == archive.offset + tarfile.BLOCKSIZE
    while is_whole and (rest := stream.read(1 << 16)):
        is_whole = not any(rest)
    if not is_whole:
        raise ValueError("it is damaged or cut short")


def _unpack_tar(path: str, into: _Destination) -> None:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isdir():
                into.add_folder(member.name)
            elif member.issym():
                into.add_symbolic_link(member.name, member.linkname)
            elif member.islnk():
                into.add_hard_link(member.name, member.linkname)
            elif member.isreg() and (content := archive.extractfile(member)):
                into.add_file(member.name, content, member.mode, member.mtime)
            else:
                raise ValueError(f"{member.name!r} is a device or a pipe")
        _check_end(archive)


def _unpack_zip(path: str, into: _Destination) -> None:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name, mode = member.filename, member.external_attr >> 16
            with archive.open(member) as content:
                if member.is_dir():
                    into.add_folder(name)
                elif stat.S_ISLNK(mode):
                    into.add_symbolic_link(name, os.fsdecode(content.read(_LONGEST_LINK)))
                else:
                    into.add_file(name, content, mode, time.mktime((*member.date_time, 0, 0, -1)))


def unpack(path: str, folder: str, shown_as: str) -> None:
    """Makes `folder`, and unpacks the archive at `path` into it.

    Raises IoError, which calls the archive `shown_as`. The folder may then hold a part of it.
    """
    try:
        destination = _Destination(folder)
        if tarfile.is_tarfile(path):
            _unpack_tar(path, destination)
        elif zipfile.is_zipfile(path):
            _unpack_zip(path, destination)
        else:
            raise ValueError("it is not a whole .zip, .tar, .tar.gz, .tar.bz2 or .tar.xz archive")
        destination.make_links()
    except Exception as error:  # Each format and each compression has exceptions of its own.
        raise IoError(f"cannot unpack {shown_as}: {error}") from None
