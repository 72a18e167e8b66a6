"""Plans: how an RDD is computed, and when that becomes a node of the engine.

`RDD` is the public face of a `Plan`. The modules that plan its operations, such as `_shuffle` and
`_sorting`, take plans and return plans, and know nothing of `RDD` or `SparkContext`.

A plan makes no node until one is needed, so that consecutive steps run as one pipeline. That also
decides when the user's functions are pickled, which a program can see, and which is as in PySpark:

    least = 2
    large = numbers.filter(lambda x: x > least)
    large.collect()  # This needs `large` as it stands, and so freezes it with least == 2.
    least = 8
    large.collect()  # This runs the frozen pipeline again.
    large.count()    # This adds a step, so it pickles a new pipeline, with least == 8.

A plan is *frozen* once it has pickled its own pipeline. A plan that adds a step ignores that
pickle and takes over the parent's steps, unless the parent is cached or checkpointed.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from iskra import _keys
from iskra._keys import portable_hash as portable_hash  # Stored pickles may look for it here.
from iskra._operations._checks import checked_partitions
from iskra._runtime._driver import Application, CallSite, FusedSteps, Node, NodeSpec, call_site
from iskra._runtime._environment import TaskEnvironment
from iskra._runtime._pipeline import (
    PerRecord,
    PickledPipeline,
    PlacedStep,
    Source,
    Step,
    encode,
    encode_count,
    step_of,
)
from iskra._scope import DRIVER
from iskra._serialization._definitions import ClassDefinitions

# Maps a key to a number, whose remainder by the number of partitions is the key's partition.
PartitionFunction = Callable[[Any], int]


@dataclass(frozen=True)
class Partitioner:  # Stored pickles name this class, so it must stay in this module.
    """Says which partition of an RDD of pairs holds each key.

    Two partitioners are equal if they have the same number of partitions and the same function. An
    operation by key needs no shuffle if its input already has the partitioner that it wants.
    """

    numPartitions: int
    partitionFunc: PartitionFunction

    def __call__(self, k: Any) -> int:
        """Returns the index of the partition that holds the key `k`."""
        return _keys.partition_of(k, self.partitionFunc, self.numPartitions)


class Planner:
    """What all plans of one SparkContext share. It turns their pipelines into nodes."""

    def __init__(self, application: Application, environment: TaskEnvironment) -> None:
        self.application = application
        self.definitions = ClassDefinitions(application.broadcast)
        self._environment = environment
        self.plan_numbers = itertools.count()

    def _spec(self, pipeline: PickledPipeline, steps: FusedSteps) -> NodeSpec:
        return pipeline.node_spec(self._environment)._replace(steps=steps)

    def map_node(self, site: CallSite, pipeline: PickledPipeline, steps: FusedSteps) -> Node:
        """Returns a node whose partitions are the pipeline's frames."""
        node = self.application.map_node(site, self._spec(pipeline, steps))
        self._keep_definitions_for_readers(pipeline)
        return node

    def shuffle_node(self, pipeline: PickledPipeline, num_reducers: int, steps: FusedSteps) -> Node:
        """Returns the map side of a shuffle."""
        node = self.application.shuffle_node(self._spec(pipeline, steps), num_reducers)
        self._keep_definitions_for_readers(pipeline)
        return node

    def result_node(self, pipeline: PickledPipeline, has_effects: bool, steps: FusedSteps) -> Node:
        """Returns a node that sends the pipeline's frames to the driver."""
        return self.application.result_node(self._spec(pipeline, steps), has_effects)

    def _keep_definitions_for_readers(self, pipeline: PickledPipeline) -> None:
        """Pickles the classes that the pipeline's records may name, while that is still possible.

        Another pipeline will read those records, and by then a class may refuse to be pickled.
        """
        self.definitions.refresh(pipeline.own_classes)


class DeferredSource:
    """A source whose parents are made, and so frozen, only when the first pipeline needs them."""

    def __init__(self, num_partitions: int, make: Callable[[], Source]) -> None:
        self.num_partitions = num_partitions
        self._make = make
        self._source: Source | None = None
        self._lock = threading.Lock()

    def get(self) -> Source:
        """Makes the source on the first call, and returns the same one to every thread."""
        with self._lock:
            if self._source is None:
                self._source = self._make()
            return self._source


class _StepAfter:
    """The definition of a plan that applies one step to its parent's records."""

    def __init__(self, parent: Plan, step: Step) -> None:
        self.parent = parent
        self.step = step
        self.num_partitions: int = parent.num_partitions


class Plan:
    """How one RDD is computed, and the node and the frozen pipeline that it has so far.

    Its definition is a node that the engine computes without Python, such as a file's lines, or the
    source of a new pipeline, or one step after another plan.
    """

    def __init__(
        self,
        planner: Planner,
        definition: Node | Source | DeferredSource | _StepAfter,
        partitioner: Partitioner | None = None,
    ) -> None:
        self.planner = planner
        self.partitioner = partitioner
        self.num_partitions: int = definition.num_partitions
        self.call_site = call_site()
        self.is_cached = False
        self._number = next(planner.plan_numbers)
        self._definition = definition
        self._frozen: PickledPipeline | None = None
        self._node = definition if isinstance(definition, Node) else None

    def then(self, step: Step, keeps_partitioner: bool = False) -> Plan:
        """Returns a plan that applies the step to each partition of this one."""
        # A child of a cached plan goes on reading that node, even after `unpersist`.
        parent = Plan(self.planner, self.node()) if self.is_cached else self
        partitioner = self.partitioner if keeps_partitioner else None
        return Plan(self.planner, _StepAfter(parent, step), partitioner)

    # Pipelines.

    def _present_definition(self) -> Node | Source | _StepAfter:
        if self.is_cached:
            return self.node()
        definition = self._definition
        return definition.get() if isinstance(definition, DeferredSource) else definition

    def pipeline(self) -> tuple[Source, list[PlacedStep]]:
        """Returns the nearest point where records are stored or shuffled, and the steps since."""
        steps, plan = [], self
        while isinstance(definition := plan._present_definition(), _StepAfter):
            steps.append((plan.call_site, definition.step))
            plan = definition.parent
        if isinstance(definition, Node):
            definition = Source([definition], self.num_partitions)
        return definition._replace(site=plan.call_site), steps[::-1]

    def _pickle(self, *last_steps: Step, site: CallSite | None = None) -> PickledPipeline:
        source, steps = self.pipeline()
        site = site or call_site()
        steps += [(site, step) for step in last_steps]
        return PickledPipeline(source, steps, self.planner.definitions)

    def _fused_steps(self) -> FusedSteps:
        """Lists the user's calls that the plan's pipeline runs, for the web UI."""
        steps: list[tuple[int, CallSite]] = []
        plan: Plan | None = self
        while plan and not plan.is_cached and not isinstance(plan._definition, Node):
            # One call may make several plans, and its RDD is the last of them.
            if not steps or steps[-1][1] != plan.call_site:
                steps.append((plan._number, plan.call_site))
            plan = plan._definition.parent if isinstance(plan._definition, _StepAfter) else None
        return steps[::-1]

    def _frozen_pipeline(self) -> PickledPipeline:
        if not self._frozen:
            self._frozen = self._pickle(encode, site=self.call_site)
        return self._frozen

    def freeze(self) -> None:
        """Freezes the plan without making a node.

        PySpark does so whenever it asks its JVM about an RDD, as for the RDD's name.
        """
        if not self._node:
            self._frozen_pipeline()

    # Nodes. Only the first of these methods freezes the plan.

    def node(self) -> Node:
        """Returns the plan's own node, which is the one that is cached, checkpointed or named."""
        if not self._node:
            self._node = self.planner.map_node(
                self.call_site, self._frozen_pipeline(), self._fused_steps()
            )
        return self._node

    def snapshot_node(self) -> Node:
        """Returns a node of the records that the plan's functions give as they are now."""
        definition = self._present_definition()
        return definition if isinstance(definition, Node) else self.new_node(encode)

    def new_node(self, *last_steps: Step, site: CallSite | None = None) -> Node:
        """Returns a new node that runs the plan and more steps, the last of which gives frames."""
        return self.planner.map_node(
            site or call_site(), self._pickle(*last_steps, site=site), self._fused_steps()
        )

    def new_shuffle_node(self, num_reducers: int, *last_steps: Step) -> Node:
        """Returns the map side of a new shuffle. The last step assigns records to reducers."""
        if num_reducers or self.num_partitions:  # An RDD without partitions may stay so.
            checked_partitions(num_reducers)
        return self.planner.shuffle_node(
            self._pickle(*last_steps), num_reducers, self._fused_steps()
        )

    # Caches and checkpoints.

    def persist(self, in_memory: bool, on_disk: bool) -> None:
        """Caches the plan's node, from which all pipelines that are made later will start."""
        self.node().persist(in_memory, on_disk)
        self.is_cached = True

    def unpersist(self) -> None:
        """Drops the cache, if there is one."""
        self.freeze()
        if self.is_cached:
            self.node().unpersist()
        self.is_cached = False

    def checkpoint(self, is_local: bool) -> None:
        """Marks the plan's node for a checkpoint, and makes that node the plan's definition."""
        self.node().checkpoint(is_local)
        # Both of these refer to the parents' nodes, which the checkpoint is meant to free.
        self._definition, self._frozen = self.node(), None

    def is_checkpointed(self) -> bool:
        """Returns whether the checkpoint has been written."""
        self.freeze()
        return self._node is not None and self._node.is_checkpointed()

    # Jobs.

    def prepare_job(
        self, f: Callable[[Any], Iterable[Any]] | None, has_effects: bool = False
    ) -> Callable[[Sequence[int]], list[list[Any]]]:
        """Pickles an action once, and returns a function that runs it on the given partitions.

        That function returns a list for each partition, of what `f` has made of its records.
        Without `f`, the lists hold the records themselves, and the plan is frozen.
        """
        if f:
            pipeline = self._pickle(step_of(f), encode)
        elif isinstance(self._present_definition(), Node):
            pipeline = self._pickle(encode)
        else:
            pipeline = self._frozen_pipeline()
        return self._job_of(pipeline, has_effects)

    def _job_of(
        self, pipeline: PickledPipeline, has_effects: bool
    ) -> Callable[[Sequence[int]], list[list[Any]]]:
        application = self.planner.application
        node = self.planner.result_node(pipeline, has_effects, self._fused_steps())

        def run(partitions: Sequence[int]) -> list[list[Any]]:
            return [DRIVER.decode(result) for result in application.run_job(node, partitions)]

        return run

    def run_job(
        self,
        f: Callable[[Any], Iterable[Any]] | None,
        partitions: Sequence[int] | None = None,
        has_effects: bool = False,
    ) -> list[list[Any]]:
        """Runs an action once, as `prepare_job` describes, by default on all partitions."""
        count = self.num_partitions
        chosen = range(count) if partitions is None else list(partitions)
        if not all(0 <= partition < count for partition in chosen):
            raise ValueError(f"the RDD has {count} partitions, so not all of {chosen}")
        return self.prepare_job(f, has_effects)(chosen)

    def count(self) -> int:
        """Runs a job that counts the records.

        It is the one action that may take a partition in pieces, since it shows no order of rows.
        """
        run = self._job_of(self._pickle(PerRecord(encode_count)), has_effects=False)
        return sum(map(sum, run(range(self.num_partitions))))


def common_partitioner(plans: Sequence[Plan]) -> Partitioner | None:
    """Returns the partitioner that all of the plans have, or None if they differ or have none."""
    first = plans[0].partitioner
    return first if all(plan.partitioner == first for plan in plans) else None
