"""Writes Python programs from seeds, to hold Iskra to PySpark.

A program has classes, closures and globals, changes them in loops and in tasks, and caches,
shuffles and joins in between. Every RDD that it keeps holds integers, in an order that both engines
promise. It leaves out what PySpark gets wrong: keys that hash by the address of a class of the
script, and records whose class changes between the task that writes and the task that reads them.

    python generated.py SEED    prints a program
"""

import random
import sys
import zlib

IMPORTS = """\
import abc, collections, dataclasses, datetime, enum, typing
from decimal import Decimal
from fractions import Fraction
from operator import add
"""

# Each makes a class Key, whose instances are equal when both of their fields are.
KEY_CLASSES = [
    "@dataclasses.dataclass(frozen=True)\nclass Key:\n    a: object\n    b: object = None",
    "@dataclasses.dataclass(frozen=True, slots=True)\nclass Key:\n    a: object\n    b: object",
    "@dataclasses.dataclass(unsafe_hash=True)\nclass Key:\n    a: object\n    b: object\n"
    "    notes: list = dataclasses.field(default_factory=list, compare=False)",
    "class Key(typing.NamedTuple):\n    a: object\n    b: object = None",
    "Key = collections.namedtuple('Key', 'a b')",
    "class Key:\n    def __init__(self, a, b): self.a, self.b = a, b\n"
    "    def __eq__(self, o): return isinstance(o, Key) and (self.a, self.b) == (o.a, o.b)\n"
    "    def __hash__(self): return hash((self.a, self.b))",
    "class Key:\n    def __init__(self, a, b):\n"
    "        self.a, self.b, self.stored = a, b, hash((a, b))\n"
    "        if type(a) is int: self.note = 'whole'\n"
    "    def __eq__(self, o): return isinstance(o, Key) and (self.a, self.b) == (o.a, o.b)\n"
    "    def __hash__(self): return self.stored",
]

DEFINITIONS = """
k, rates, calls, out = 1, {}, 0, []
total = sc.accumulator(0)
table = sc.broadcast({0: 7, 1: 11})
class Color(enum.Enum):
    RED = 0
    GREEN = 1
    BLUE = 2
@dataclasses.dataclass
class Row:
    n: int
    tags: list = dataclasses.field(default_factory=list)
    def doubled(self): return 2 * self.n
class Scale:
    factor = 2
    def __init__(self, offset=0): self.offset = offset
    def of(self, x): return x * self.factor + self.offset + k
    @classmethod
    def plain(cls, x): return x + cls.factor
    @staticmethod
    def rated(x): return x * rates.get("rate", 1)
    @property
    def shift(self): return k - self.offset
class Steeper(Scale):
    def of(self, x): return super().of(x) + Scale.factor
class Seen:
    values, count = set(), 0
    def first(self, x):
        is_new = x % 7 not in self.values
        self.values.add(x % 7)
        return is_new
    def numbered(self, x):
        Seen.count += 1
        return x + Seen.count
class Model:
    def __init__(self):
        self.weight = 0
        self.predict = lambda x: self.weight * x
    def fit(self, xs):
        self.weight += sum(xs) % 11
        return [self]
model = Model()
class Sink(abc.ABC): pass
def marked(x):
    was_known = issubclass(Seen, Sink)
    Sink.register(Seen)
    Color.RED.visits = getattr(Color.RED, "visits", 0) + 1
    return x + was_known + Color.RED.visits
def counted(x):
    global calls
    calls += 1
    return x + calls
def with_rates(xs):
    rates["rate"] = k + 1
    return map(Scale.rated, xs)
def adder(n):
    return lambda x: x + n + k
def running():
    so_far = 0
    def step(x):
        nonlocal so_far
        so_far += x
        return so_far % 101
    return step
def local_class(n):
    class Local:
        def of(self, x): return x - n * k
    return Local()
"""

STEPS = [
    "map(lambda x: x + k)",
    "map(lambda x, k=k: x * k)",
    "filter(lambda x: x % 5 != k % 5)",
    "flatMap(lambda x: [x, k][: 1 + x % 2])",
    "map(Scale(k).of)",
    "map(lambda x: Steeper(1).of(x))",
    "map(Scale.plain)",
    "map(lambda x: Scale.rated(x) + Scale().shift)",
    "filter(Seen().first)",
    "map(lambda x: Seen().numbered(x))",
    "map(counted)",
    "mapPartitions(model.fit).cache().coalesce(1).map(lambda m: m.predict(3))"
    ".mapPartitions(sorted)",
    "mapPartitions(with_rates)",
    "map(adder(k))",
    "map(running())",
    "map(local_class(k).of)",
    "map(lambda x: x + table.value[x % 2])",
    "map(Row).map(lambda row: sum(dataclasses.asdict(row)['tags'], row.n))",
    "map(Row).cache().map(lambda row: row.doubled())",
    "map(Row).coalesce(1).map(lambda r: dataclasses.replace(r, n=r.n + k).n + isinstance(r, Row))"
    ".mapPartitions(sorted)",
    "mapPartitionsWithIndex(lambda i, xs: (x + i * k for x in xs))",
]

CHANGES = [
    "k += 1",
    "k = 3 * k % 7",
    "Scale.factor += 1",
    "Steeper.factor = k",
    "rates['rate'] = k",
    "Seen.values.add(k % 7)",
    "calls += 10",
    "model = r0.mapPartitions(model.fit).collect()[-1]; out.append(model.predict(2))",
    "out.append(r0.map(marked).collect())",
    "out.append(sc.parallelize([[]] * 4, 2).map(lambda xs: xs.append(k) or sum(xs)).collect())",
    "table = sc.broadcast({0: k, 1: -k})",
    "Scale.plain = classmethod(lambda cls, x: x - k)",
]

# Expressions of x. Both engines put these keys in the same partitions.
PLACED_KEYS = [
    "x % 4",
    "str(x % 3)",
    "(int, float, Decimal, Fraction, complex)[x % 5](x % 3)",
    "(x % 2 == 0, x % 2, None)[x % 3]",
    "Color(x % 3)",
    "datetime.date(2024, 1, 1 + x % 3)",
    "datetime.datetime(2024, 1, 1, x % 2 + x % 3,"
    " tzinfo=datetime.timezone(datetime.timedelta(hours=x % 3)))",
    "(0.0, -0.0, 2**70, 2.0**70, b'b')[x % 5]",
]
# In PySpark, the partitions of these follow from addresses, which its forked workers share.
UNPLACED_KEYS = ["(int, str, Decimal, len)[x % 4]", "float('nan') if x % 3 else 1.0"]

SHUFFLES = [
    "{left}.reduceByKey(add, {n}).values()",
    "{left}.groupByKey({n}).map(lambda group: sum(group[1]) + k)",
    "{left}.aggregateByKey(Row(0), lambda r, x: Row(r.n + x), lambda r, s: Row(r.n + s.n), {n})"
    ".map(lambda pair: pair[1].doubled())",
    "{left}.reduceByKey(max).join({right}, {n}).map(lambda match: sum(match[1]))",
    "{left}.cogroup({right}, {n}).map(lambda group: len(group[1][0]) - sum(group[1][1]))",
    "{left}.subtractByKey({right}, {n}).values()",
    "{left}.keys().distinct({n}).map(lambda _: k)",
]

ACTIONS = [
    "out.append({0}.collect())",
    "out.append({0}.collect())",
    "out.append({0}.glom().collect())",
    "out.append({0}.sum())",
    "out.append({0}.take(3))",
    "out.append(list({0}.toLocalIterator()))",
    "out.append({0}.aggregate(0, lambda a, x: a + Scale().of(x), add))",
    "{0}.getStorageLevel()",
    "out.append({0}.name())",
    "{0}.foreach(lambda x: total.add(x + k)); out.append(total.value)",
]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.choice = self.random.choice
        self.names = []
        self.key_class = self.choice(KEY_CLASSES)

    def rdd(self):
        return self.choice(self.names[-3:])

    def key(self, depth=2):
        """Returns an expression, and whether both engines give it the same partition."""
        if depth == 0 or self.random.random() < 0.4:
            key = self.choice(PLACED_KEYS + UNPLACED_KEYS)
            return f"({key})", key in PLACED_KEYS
        form = self.choice(["({}, {})", "Key({}, {})", "Key({}, None)", "frozenset([{}, {}])"])
        (a, is_a_placed), (b, is_b_placed) = self.key(depth - 1), self.key(depth - 1)
        key = form.format(a, b)
        # A stored hash of None depends on the version of Python, which the engines need not share.
        has_stored_none = "stored" in self.key_class and "Key" in key and "None" in key
        return key, is_a_placed and is_b_placed and not has_stored_none

    def steps(self, rdd):
        return ".".join([rdd, *(self.choice(STEPS) for _ in range(self.choice([1, 1, 2, 3])))])

    def shuffle(self):
        key, is_placed = self.key()
        left, right = (f"{self.rdd()}.keyBy(lambda x: {key})" for _ in range(2))
        shuffled = self.choice(SHUFFLES).format(left=left, right=right, n=self.choice([2, 3]))
        return shuffled + ("" if is_placed else ".coalesce(1)") + ".mapPartitions(sorted)"

    def expression(self):
        kind = self.choice(["steps", "steps", "shuffle", "shuffle", "union", "zip"])
        if kind == "shuffle":
            return self.shuffle()
        if kind == "union":
            return f"{self.steps(self.rdd())}.union({self.rdd()}).coalesce(1).mapPartitions(sorted)"
        if kind == "zip":
            return "{0}.zip({0}.map(Scale(1).of)).map(sum)".format(self.rdd())
        return self.steps(self.rdd())

    def definition(self):
        name = f"r{len(self.names)}"
        lines = [f"{name} = {self.expression()}"]
        lines += self.choice([[], [], [f"{name}.cache()"], [self.choice(ACTIONS).format(name)]])
        self.names.append(name)
        return lines

    def loop(self):
        name, start = f"r{len(self.names)}", self.rdd()
        use = self.choice(["pass", "part.cache()", *ACTIONS[1:4]]).format("part")
        is_chain = self.random.random() < 0.5
        self.names.append(name)
        return [
            f"{name}, parts = {start}, []",
            "for k in (2, 5):",
            f"    part = {self.steps(name if is_chain else start)}",
            f"    {use}",
            f"    {self.choice(CHANGES)}",
            f"    {name} = part" if is_chain else "    parts.append(part)",
            *([] if is_chain else [f"{name} = sc.union(parts)"]),
        ]

    def statement(self):
        kind = self.choice(["define"] * 4 + ["change"] * 3 + ["act", "act", "loop", "unpersist"])
        if kind == "define":
            return self.definition()
        if kind == "loop":
            return self.loop()
        if kind == "change":
            return [self.choice(CHANGES)]
        forms = ACTIONS if kind == "act" else ["if {0}.is_cached: {0}.unpersist()"]
        return [self.choice(forms).format(self.rdd())]

    def program(self):
        numbers = [self.random.randrange(60) for _ in range(self.random.randrange(8, 30))]
        lines = [f"r0 = sc.parallelize({numbers}, {self.choice([1, 2, 2])})"]
        self.names.append("r0")
        for _ in range(10):
            lines += self.statement()
        lines += [f"out.append({name}.collect())" for name in self.names[-2:]]
        return IMPORTS + self.key_class + DEFINITIONS + "\n".join(lines) + "\n"


def program(seed):
    return Writer(seed).program()


def result(seed, sc):
    """The program's checksum, which shows a record to be out of date, and then what it gives."""
    text = program(seed)
    names = {"__name__": "__main__", "sc": sc}
    exec(compile(text, f"program {seed}", "exec"), names)
    return f"{zlib.crc32(text.encode()):08x} {names['out']}".replace(", ", ",")


if __name__ == "__main__":
    print(program(int(sys.argv[1])), end="")
