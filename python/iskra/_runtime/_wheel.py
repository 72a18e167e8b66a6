"""Points the engine to the connector and the time zones that a wheel brings along."""

import os

_SYSTEMS_ZONES = "/usr/share/zoneinfo"


def use_bundled_files(folder: str) -> None:
    """Sets the variables that name the files in `folder`, unless the user has set them.

    Only a package that pip has installed has that folder, and only a release has zones in it.
    """
    connector = os.path.join(folder, "bin/iskra-connector")
    if os.path.exists(connector):
        os.environ.setdefault("ISKRA_CONNECTOR", connector)

    # The system's zones come first, since they get updates. A small image may have only UTC.
    zones = os.path.join(folder, "zoneinfo")
    if os.path.isdir(zones) and not os.path.isdir(os.path.join(_SYSTEMS_ZONES, "Europe")):
        import zoneinfo  # At the top, this import would slow the start of every worker.

        # The engine reads the variable, and Python has a path of its own.
        chosen = os.path.abspath(os.environ.setdefault("TZDIR", zones))
        zoneinfo.reset_tzpath([chosen, *zoneinfo.TZPATH])
