"""With this folder on `sys.path`, `import iskra` gives a wheel's package without its neighbours.

A process that multiprocessing spawns finds Iskra in this way, in a Python that lacks it.
"""

import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).parents[1] / "_runtime/_start.py"))["load_package"]()
