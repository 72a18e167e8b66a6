"""How the files and archives of `addFile`, `addPyFile` and `addArchive` reach the tasks.

The driver and each executor have one *root*, the folder in which `SparkFiles.get` finds them. An
executor's workers share theirs, so the first that needs a file installs it, under a lock. An
archive is unpacked beside the root, and then linked into it. An executor gets the content from the
first of these that applies:

1. On the driver's machine, an archive is the folder that the driver has unpacked.
2. What is in the image, or was sent along by `iskra submit`, is on the executor's disk.
3. An archive on a store is downloaded from there, and must have the SHA-256 that the driver saw.
4. Anything else comes from the driver, as broadcasts.
"""

import fcntl
import importlib
import itertools
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Literal, TypedDict

from iskra._runtime import _driver, _locations
from iskra._runtime._native import IoError
from iskra.files import SparkFiles

# A file with one of these endings holds modules, and goes on `sys.path` itself.
MODULE_ARCHIVES = (".zip", ".egg", ".whl")
_PIECE_BYTES = 16 << 20


class AddedFile(TypedDict):
    """What a worker is told about a file or an archive."""

    name: str
    kind: Literal["file", "code", "archive"]
    location: str  # Where an executor finds it by itself. It is empty if `pieces` has it.
    digest: str  # The SHA-256 of an archive on a store.
    pieces: list[int]  # The ids of the broadcasts that hold it.


def _digest_of(path: str) -> str:
    import hashlib  # At the top, this import would slow the start of every worker.

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _make_importable(name: str, is_code: bool) -> None:
    """Puts the root on `sys.path`, as Spark does, or the file itself if it holds modules."""
    holds_modules = is_code and name.endswith(MODULE_ARCHIVES)
    importable = SparkFiles.get(name) if holds_modules else SparkFiles.getRootDirectory()
    if importable not in sys.path:
        sys.path.insert(0, importable)
    importlib.invalidate_caches()


def show_in_working_folder(name: str, path: str) -> None:
    """In a pod, links a file into the working directory, where Spark's programs expect it.

    A volume other than /tmp is left alone, since other pods may share it.
    """
    if "ISKRA_POD_IP" in os.environ:
        with suppress(OSError):  # The folder may be read-only, or have a file of that name.
            if os.getcwd() == "/tmp" or os.stat(".").st_dev == os.stat("/").st_dev:
                os.symlink(path, name)


class LocalCopy:
    """A file at some location, as this machine has it. It owns a folder for what it has to write.

    Each step is skipped if the folder has its result, so that a driver which has started again in
    another Python repeats nothing. After a step has failed, the folder must not be used again.
    """

    def __init__(self, location: str, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self._source = _locations.path_of(location)
        self._is_remote = _locations.is_url(location)
        self._folder = folder

    def file(self) -> str:
        """Returns the path of the content, which it downloads if it is on a store."""
        if not self._is_remote:
            return self._source
        if not os.path.exists(download := os.path.join(self._folder, "download")):
            _driver.copy_file(self._source, download)
        return download

    def unpacked(self, shown_as: str) -> str:
        """Returns the folder into which the file, an archive, has been unpacked."""
        if not os.path.exists(content := os.path.join(self._folder, "content")):
            # At the top, this import would slow the start of every worker.
            from iskra._runtime._archives import unpack

            unpack(self.file(), content, shown_as)
        return content


# In a driver, the copies that `iskra-python` has made before the program began, by their location.
submitted: dict[str, LocalCopy] = {}
# The folder that it has made for those, and for a script that it has fetched.
submission_folder = ""


class AddedFiles:
    """The driver's root, and its record of what has been added. Any thread may call it."""

    def __init__(self, application: _driver.Application, has_pods: bool) -> None:
        self.folder = tempfile.mkdtemp(prefix="iskra-files-")
        self.listed: list[AddedFile] = []
        self.archives: dict[str, str] = {}  # The URL of each archive, by its name.
        # With a journal, the SHA-256 of each that executors may find by themselves.
        self.digests: list[str] = []
        self._has_journal = bool(application.retry_token)
        self._broadcast = application.broadcast
        self._serials = itertools.count()
        self._has_pods = has_pods
        self._lock = threading.Lock()
        SparkFiles._root = os.path.join(self.folder, "root")
        os.mkdir(SparkFiles._root)
        if self._has_journal:
            _driver.ignore_in_fingerprints(self.folder)
            _driver.ignore_in_fingerprints(submission_folder)

    def _copy_of(self, location: str) -> LocalCopy:
        folder = os.path.join(self.folder, f"copy-{next(self._serials)}")
        return submitted.get(location) or LocalCopy(location, folder)

    def _pieces_of(self, path: str) -> list[int]:
        with open(path, "rb") as file:
            return list(map(self._broadcast, iter(partial(file.read, _PIECE_BYTES), b"")))

    def add_file(self, location: str, name: str, is_code: bool = False) -> None:
        """Reads a file now, and makes it available under `name` here and in later tasks.

        Raises ValueError if an archive, or a file with other content, has that name.
        """
        path, incoming = SparkFiles.get(name), os.path.join(self.folder, "incoming")
        with self._lock:
            if (top := name.partition("/")[0]) in self.archives:
                raise ValueError(f"an archive has been added as {top}")
            with suppress(FileNotFoundError):
                os.unlink(incoming)
            copy = submitted.get(location)
            source = copy.file() if copy else _locations.path_of(location)
            if os.path.isfile(source):  # This reads to the end, whatever size the file claims.
                shutil.copyfile(source, incoming)
            elif os.path.exists(source):
                raise IoError(f"cannot add {location}, which is no regular file")
            else:
                _driver.copy_file(source, incoming)
            if os.path.exists(path):
                if not os.path.isfile(path) or _digest_of(path) != _digest_of(incoming):
                    raise ValueError(f"another file has been added as {name}")
                if not is_code:
                    return
            _move_into_root(incoming, name)
            _make_importable(name, is_code)
            is_everywhere = _locations.is_everywhere(location)
            if self._has_journal and is_everywhere:
                self.digests.append(_digest_of(path))
            self.listed.append(
                {
                    "name": name,
                    "kind": "code" if is_code else "file",
                    "location": location if is_everywhere else "",
                    "digest": "",
                    "pieces": [] if is_everywhere else self._pieces_of(path),
                }
            )

    def add_archive(self, entry: str) -> None:
        """Unpacks LOCATION or LOCATION#NAME now, and makes it available here and in later tasks.

        Raises ValueError if something else has that name, and IoError for a bad archive.
        """
        location, name = _locations.split_name(entry)
        is_url, is_everywhere = _locations.is_url(location), _locations.is_everywhere(location)
        url = _locations.url_of(location) + entry.removeprefix(location)
        with self._lock:
            if self.archives.get(name) == url:
                return
            if os.path.lexists(SparkFiles.get(name)):
                raise ValueError(f"another file or archive has been added as {name}")
            copy = self._copy_of(location)
            content = copy.unpacked(name)
            added = AddedFile(name=name, kind="archive", location=location, digest="", pieces=[])
            if not self._has_pods:
                added["location"] = content
            elif is_url:
                added["digest"] = _digest_of(copy.file())
            elif not is_everywhere:
                added["location"], added["pieces"] = "", self._pieces_of(copy.file())
            if self._has_journal:
                self.digests.append(_digest_of(copy.file()))
            os.symlink(content, SparkFiles.get(name))
            _make_importable(name, is_code=False)
            self.archives[name] = url
            self.listed.append(added)

    def remove(self) -> None:
        """Removes the driver's copies."""
        shutil.rmtree(self.folder, ignore_errors=True)


def _move_into_root(path: str, name: str) -> None:
    os.chmod(path, 0o700)
    os.makedirs(os.path.dirname(SparkFiles.get(name)), exist_ok=True)
    os.replace(path, SparkFiles.get(name))


# The rest is the executors' side.

_installed: set[tuple[str, str]] = set()  # The name and the kind of each that this worker has seen.


def _install(added: AddedFile, folder: str, fetch: Callable[[int], bytes]) -> None:
    """Puts a file or an archive into the root in one step, after preparing it in `folder`."""
    name, incoming = added["name"], os.path.join(folder, "incoming")
    shutil.rmtree(folder, ignore_errors=True)  # A worker may have been killed while it wrote there.
    copy = LocalCopy(added["location"] or incoming, folder)
    if not added["location"]:
        with open(incoming, "wb") as file:
            file.writelines(map(fetch, added["pieces"]))
    if added["digest"] and _digest_of(copy.file()) != added["digest"]:
        raise IoError(f"the archive {name} has changed on its store since the driver read it")
    if added["kind"] != "archive":
        if added["location"]:
            _driver.copy_file(copy.file(), incoming)
        _move_into_root(incoming, name)
    else:
        source = copy.file()
        os.symlink(source if os.path.isdir(source) else copy.unpacked(name), SparkFiles.get(name))
        if os.path.dirname(source) == folder:
            os.unlink(source)
    top = name.partition("/")[0]
    show_in_working_folder(top, SparkFiles.get(top))


def install_missing(
    listed: Iterable[AddedFile], scratch: str, fetch: Callable[[int], bytes]
) -> None:
    """In a worker, installs the files and archives that its executor does not have yet."""
    SparkFiles._root = os.path.join(scratch, "files")
    for index, added in enumerate(listed):
        if (added["name"], added["kind"]) in _installed:
            continue
        os.makedirs(SparkFiles._root, exist_ok=True)
        with open(os.path.join(scratch, "added.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not os.path.lexists(SparkFiles.get(added["name"])):
                _install(added, os.path.join(scratch, f"added-{index}"), fetch)
        _make_importable(added["name"], added["kind"] == "code")
        _installed.add((added["name"], added["kind"]))
