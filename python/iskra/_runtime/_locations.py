"""What the entries of `spark.files` and `spark.archives` mean. Each is LOCATION or LOCATION#NAME.

A location is one of these:

    PATH, file:PATH    a file that only the driver is known to have
    local:PATH         a file that every process has, in the image or on a volume
    s3://...           an object on a store
    sent:NAME          a file that `iskra submit` has sent along (cli/kube/program_files.h)
"""

import os
import re

from iskra._runtime._native import ConfigError

_SENT = "sent:"
_LOCAL_SCHEME = re.compile(r"^(file|local):(//(?=/))?")


def split_name(entry: str) -> tuple[str, str]:
    """Returns an entry's location, and the name under which the program finds it.

    Raises ConfigError if that name would lead out of the folder of added files.
    """
    location, mark, name = entry.rpartition("#")
    if not mark or "/" in name:
        location, name = entry, ""
    name = name or os.path.basename(_LOCAL_SCHEME.sub("", location))
    if name in ("", ".", ".."):
        raise ConfigError(f"{name!r} cannot be the name of an added file or archive")
    return location, name


def is_everywhere(location: str) -> bool:
    """Returns whether each executor has the file on its own disk."""
    return location.startswith((_SENT, "local:"))


def is_url(location: str) -> bool:
    """Returns whether the file is on a store."""
    return bool(re.match(r"[^/]+://", _LOCAL_SCHEME.sub("", location)))


def path_of(location: str) -> str:
    """Returns the URL, or the absolute path on this machine, at which the file can be read."""
    if location.startswith(_SENT) and (bundle := os.environ.get("ISKRA_BUNDLE")):
        return os.path.join(bundle, "files", location.removeprefix(_SENT))
    if location.startswith(_SENT):
        raise ConfigError(
            f"{location} has not reached this pod; sending files needs an operator and an image of"
            " the same release as `iskra submit`"
        )
    if is_url(location):
        return location
    return os.path.join(os.getcwd(), _LOCAL_SCHEME.sub("", location))


def url_of(location: str) -> str:
    """Returns the location as `listFiles` and `listArchives` show it."""
    return location if is_url(location) or is_everywhere(location) else "file:" + path_of(location)
