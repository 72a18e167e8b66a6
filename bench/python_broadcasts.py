"""For the table `broadcasts`: 50 broadcasts of 10 MiB, each dropped before the next is made."""

import sys

from iskra import SparkContext

SIZE = 10 << 20


def read_one(context: SparkContext) -> int:
    value = context.broadcast(bytes(SIZE))
    total: int = context.range(4, numSlices=4).map(lambda _: len(value.value)).sum()
    return total


if __name__ == "__main__":
    with SparkContext() as context:
        if any(read_one(context) != 4 * SIZE for _ in range(50)):
            sys.exit("a task saw a broadcast of the wrong size")
