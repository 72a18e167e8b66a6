"""Plans `RDD.pipe`. A worker turns the records into lines, and the engine runs the command."""

import shlex

from iskra._plan import DeferredSource, Plan
from iskra._runtime._driver import call_site
from iskra._runtime._pipeline import Source
from iskra._saves import lines_node


def plan_pipe(plan: Plan, command: str, env: dict[str, str], checks_code: bool) -> Plan:
    """Plans the lines that a command prints. Raises ValueError if the command is empty."""
    if not (words := shlex.split(command)):
        raise ValueError("the command is empty")
    site = call_site()
    lines = plan.then(lambda _, records: (str(x).rstrip("\n").encode() for x in records))

    def make_source() -> Source:
        printed = lines_node(lines).pipe(site, words, dict(env), bool(checks_code))
        return Source([printed], plan.num_partitions)

    # As in PySpark, the input's functions are not pickled until the result is used.
    return Plan(plan.planner, DeferredSource(plan.num_partitions, make_source))
