"""The SparkFiles class, which finds the files of `addFile`, `addPyFile` and `addArchive`."""

import os
from typing import ClassVar


class SparkFiles:
    """Finds the local copies of added files, on the driver or in a task."""

    _root: ClassVar[str] = ""

    @classmethod
    def get(cls, filename: str) -> str:
        """Returns the path of the file or unpacked archive of this name, even if there is none."""
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        """Returns the folder that holds the added files of the driver, or of this executor."""
        return cls._root
