"""Iskra's processes: how they start, what they ask of the engine, and what a worker runs."""

import os

from iskra._runtime._wheel import use_bundled_files

# The folder of the whole `iskra` package. A frame whose file is under it is not the user's code.
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))
# With this folder on `sys.path`, `import pyspark` gives Iskra.
PYSPARK_FOLDER = os.path.join(PACKAGE_FOLDER, "_as_pyspark")

use_bundled_files(os.path.join(PACKAGE_FOLDER, "_bundled"))
