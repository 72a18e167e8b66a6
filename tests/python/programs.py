# ruff: noqa: E501, RUF001
"""Programs that must give the same results on PySpark and on Iskra.

Each is an expression, or statements and then an expression. `api` is the engine's package, and
`folder` is a new folder that holds the files of FILES.
"""

import ast
import inspect
import os
import tempfile
import warnings

FILES = {
    "in/a.txt": "one two\r\nискра two\n\nlast".encode(),
    "in/b.txt": b"bad \xff byte\n",
    "fixed": b"aabbccdd",
    "helper_module.py": b"def triple(x):\n    return 3 * x\n",
}

PRELUDE = """
import collections, dataclasses, datetime, decimal, fractions, os
from operator import add
P = sc.parallelize
n = P(range(1, 11), 3)
words = P("b a c a b a d".split(), 3)
kv = P([("a", 1), ("b", 2), ("a", 3), ("c", 4), ("b", 5), ("a", 6)], 3)
other = P([("a", "x"), ("d", "y"), ("a", "z"), ("c", None)], 2)
empty = P([], 2)
parts = lambda rdd: rdd.glom().collect()
shape = lambda rdd: (rdd.getNumPartitions(), [sorted(part, key=repr) for part in parts(rdd)])
lists = lambda rdd: rdd.mapValues(lambda sides: tuple(map(list, sides)))
near = lambda x: round(float(x), 9)
visible = lambda path: sorted(name for name in os.listdir(path) if name[0] != ".")
Point = collections.namedtuple("Point", "x y")
@dataclasses.dataclass(frozen=True, order=True)
class Tag:
    name: str
"""

PROGRAMS = """
[parts(P(list(range(size)), slices)) for size in (0, 1, 5, 10, 11) for slices in (1, 3, 4)]
[list(map(len, parts(P(make(range(5000)), 3)))) for make in (list, tuple, iter, lambda r: r)]
parts(sc.range(5)), parts(sc.range(10, 0, -3, 3)), parts(P({"a": 1}, 1)), parts(P("abc"))
sc.emptyRDD().getNumPartitions(), sc.emptyRDD().collect(), sc.emptyRDD().isEmpty(), sc.emptyRDD().count()
P([None, True, -2**63, 2**70, -0.0, float("inf"), "", "é\\ud800", b"\\0", (), [1, (2,)], {1: {2}}, 1j], 2).collect()
P([decimal.Decimal("1.10"), datetime.date(2024, 2, 29), bytearray(b"x"), Point(1, 2), Tag("t")], 2).repartition(1).map(repr).collect()
n.map(lambda x: x * 2).filter(lambda x: x % 3).flatMap(lambda x: [x, -x]).collect()
n.mapPartitions(lambda it: [sum(it)]).collect(), n.mapPartitionsWithIndex(lambda i, it: [(i, min(it))]).collect()
n.mapPartitionsWithSplit(lambda i, it: [i]).collect()
n.keyBy(str).collect(), kv.keys().collect(), kv.values().collect()
kv.mapValues(str).collect(), kv.flatMapValues(range).collect()
parts(n.union(words)), parts(n + empty), parts(sc.union([n, words, n]))
parts(kv.partitionBy(2).union(other.partitionBy(2)))
shape(P([1, 2, 3], 2).cartesian(P("ab", 2)))
n.zip(n.map(str)).collect(), words.zipWithIndex().collect(), words.zipWithUniqueId().collect(), empty.zipWithIndex().collect()
n.zip(P(range(10), 2))
n.zip(P(range(11), 3)).map(str).collect()
parts(P(range(8), 4).coalesce(2)), n.coalesce(9).getNumPartitions()
sorted(n.repartition(5).collect()), n.repartition(5).getNumPartitions(), n.coalesce(4, True).getNumPartitions()
n.pipe("/usr/bin/tr 1 x").collect(), n.pipe("/usr/bin/printenv A", {"A": "b"}).collect(), n.pipe("/bin/false").collect()
n.pipe("/bin/false", checkCode=True).collect()
parts(kv.partitionBy(4)), parts(kv.partitionBy(2, ord)), kv.partitionBy(3).partitioner.numPartitions, kv.partitioner
parts(P([(k, 0) for k in (None, -1, -7, 2**65, 0.5, (1, None), ("a", (2.5, ())), b"b", frozenset([1]))]).partitionBy(5))
[rdd.partitioner is None for p in [kv.partitionBy(2)] for rdd in (p.map(id), p.map(id, True), p.mapValues(id), p.filter(id), p.keys(), p.join(p))]
shape(kv.reduceByKey(add)), shape(kv.reduceByKey(add, 2)), shape(kv.reduceByKey(max, 2, ord))
shape(kv.mapValues(str).foldByKey("", add, 2)), shape(kv.aggregateByKey([], lambda a, v: a.append(v) or a, add))
shape(kv.combineByKey(lambda v: (v, 1), lambda c, v: (c[0] + v, c[1] + 1), lambda a, b: (a[0] + b[0], a[1] + b[1])))
P([(1, "a"), (1.0, "b"), (True, "c"), (fractions.Fraction(1), "d"), (-1, "e"), (-2, "f")], 6).reduceByKey(add, 1).collect()
P([(Point(1, 2), 1), ((1, 2), 2), (Tag("t"), 3), (Tag("t"), 4), ([5, 6][0], 7)], 5).reduceByKey(add, 3).map(repr).sortBy(str).collect()
P([["a", 1], ["a", 2], "ab"], 3).groupByKey(1).mapValues(list).collect()
P([([], 1)]).reduceByKey(add).collect()
P([(1, 2, 3)]).reduceByKey(add).collect()
shape(kv.groupByKey().mapValues(list)), shape(kv.groupByKey(2).mapValues(len)), kv.groupByKey(1).first()[1].data
shape(n.groupBy(lambda x: x % 3, 2).mapValues(list))
shape(lists(kv.cogroup(other))), shape(lists(kv.groupWith(other, kv))), shape(lists(kv.cogroup(empty, 1)))
shape(kv.join(other)), shape(kv.join(other, 2)), shape(kv.partitionBy(2).join(other.partitionBy(2)))
shape(kv.leftOuterJoin(other)), shape(kv.rightOuterJoin(other, 1)), shape(kv.fullOuterJoin(other))
shape(kv.subtractByKey(other)), shape(words.subtract(P("ad"))), shape(words.intersection(P("adz")))
shape(words.distinct()), shape(words.distinct(1)), sc.emptyRDD().distinct().collect()
kv.sortByKey().collect(), kv.sortByKey(False, 2).collect(), kv.sortByKey(True, 1, lambda k: -ord(k)).collect(), kv.sortByKey(numPartitions=5).getNumPartitions()
n.sortBy(lambda x: x % 3).collect(), words.map(Tag).sortBy(lambda t: t, False).map(repr).collect(), empty.sortBy(id).collect()
P([1, "a"], 2).sortBy(lambda x: x).collect()
parts(kv.repartitionAndSortWithinPartitions(2, ord)), parts(kv.repartitionAndSortWithinPartitions(1, ascending=False))
n.sample(False, 1, 1).collect(), n.sample(True, 0, 1).collect(), n.sample(False, 0.5, 7).collect() == n.sample(False, 0.5, 7).collect()
2700 < sc.range(10000).sample(False, 0.3, 1).count() < 3300, 19000 < sc.range(10000).sample(True, 2, 1).count() < 21000
kv.sampleByKey(False, {"a": 1, "b": 0, "c": 1}, 3).collect()
a, b = sc.range(10000).randomSplit([1, 3], 5); sorted((a + b).collect()) == list(range(10000)), 2200 < a.count() < 2800
len(n.takeSample(True, 25, 1)), sorted(n.takeSample(False, 25, 1)), len(set(n.takeSample(False, 4))), empty.takeSample(True, 3), n.takeSample(False, 0)
n.takeSample(False, -1)
kv.collectAsMap(), list(n.toLocalIterator()), n.count(), dict(words.countByValue()), dict(kv.countByKey()), kv.countByKey()["absent"]
n.collectWithJobGroup("group", "what")
n.reduce(add), words.reduce(add), n.fold(1, add), n.treeReduce(add), P([5], 4).reduce(add)
n.aggregate([0], lambda a, x: a + [x], add), n.treeAggregate(1, add, add), empty.fold(2, add)
empty.reduce(add)
n.treeReduce(add, 0)
sorted(kv.reduceByKeyLocally(add).items()), kv.lookup("a"), kv.partitionBy(2, ord).lookup("b"), kv.lookup("z")
n.take(0), n.take(5), n.take(50), n.first(), n.filter(lambda x: x > 9).first(), n.isEmpty(), empty.isEmpty()
import itertools; P([0], 1).flatMap(itertools.count).take(3)
empty.first()
n.top(3), n.top(2, str), n.takeOrdered(3), n.takeOrdered(2, lambda x: -x), empty.top(1), n.max(), n.min(), n.max(str), n.min(key=lambda x: -x)
n.sum(), empty.sum(), P([0.5, 2]).sum(), [near(x) for x in (n.mean(), n.variance(), n.stdev(), n.sampleVariance(), n.sampleStdev())]
s = n.stats(); s.count(), near(s.min()), near(s.max()), near(s.sum()), [{k: near(v) for k, v in s.asDict(flag).items()} for flag in (False, True)]
[[float(f(P([x / 7 for x in range(size)], slices))) for f in (api.RDD.mean, api.RDD.variance)] for size, slices in ((10, 3), (100, 15))]
s = P([1.0, float("nan"), 3.0], 2).stats(); float(s.min()), float(s.max()), P([1e160] * 3, 1).variance()
k = 1; r = n.map(lambda x: x * k); a = r.sum(); k = 2; b = r.sum(), r.collect(); k = 3; a, b, r.collect(), r.sum(), r.union(r).sum(), r.zip(r).first()
kv.groupByKey(1).mapValues(lambda group: group.data.reverse() or list(group)).collect(), P([0], 1).map(lambda _: [[0]] * 2).cache().map(lambda rows: rows[0].append(1) or rows).collect()
n.countApprox(10000, 1.0), near(n.sumApprox(10000)), near(n.meanApprox(10000)), n.countApproxDistinct()
n.histogram(3), n.histogram(2), n.histogram(1), n.histogram([0, 5, 9]), P([2, 2, None]).histogram(4), words.histogram(("a", "b", "c")), empty.histogram([0, 1])
n.histogram([3, 1])
empty.histogram(2)
n.map(lambda x: 1 / 0).count()
n.map(lambda x: next(iter(()))).collect()
n.map(lambda x: words.count()).collect()
total = sc.accumulator(10); n.foreach(total.add); n.foreachPartition(lambda it: total.add(100)); total += 1; total.value, str(total)
class Union(api.AccumulatorParam): zero = lambda self, v: set(); addInPlace = lambda self, a, b: a | b
total = sc.accumulator(0.5); cached = n.map(lambda x: total.add(x) or x).cache(); cached.count(); cached.count(); total.value
total = sc.accumulator(0); n.map(lambda x: total.value).collect()
sc.accumulator([])
table = sc.broadcast({1: (1, 2)}); first = n.map(lambda x: table.value.get(x, Point(0, 0))[1]).collect(); table.unpersist(); first, n.map(lambda x: len(table.value)).sum(), len(table.value)
table = sc.broadcast(1); table.destroy(); n.map(lambda x: table.value).collect()
r = n.map(str); before = str(r.getStorageLevel()); r.persist(api.StorageLevel.MEMORY_AND_DISK_2); before, str(r.getStorageLevel()), r.is_cached, r.count(), r.unpersist().is_cached, str(n.cache().getStorageLevel())
r = n.map(str); r.name(), r.setName("x").name(), r.id() == r.id() != n.id(), r.context is sc, type(r.toDebugString())
sc.setCheckpointDir(folder); r = kv.reduceByKey(add); r.checkpoint(); r.isCheckpointed(), r.count(), r.isCheckpointed(), folder in r.getCheckpointFile(), folder in sc.getCheckpointDir(), sorted(r.collect())
r = n.map(str); r.localCheckpoint(); r.collect(), r.isLocallyCheckpointed(), r.isCheckpointed(), r.collect()
parts(sc.textFile(folder + "/in/a.txt", 3)), sc.textFile(folder + "/in/b*").collect(), sc.textFile(folder + "/in/a.txt", use_unicode=False).collect()
sc.textFile(folder + "/absent").count()
[sorted((name.replace(folder, ""), text) for name, text in read(folder + "/in").collect()) for read in (sc.wholeTextFiles, sc.binaryFiles)], sc.binaryRecords(folder + "/fixed", 2).collect()
P([1, "é", b"b", ("k", 1.0), None], 2).saveAsTextFile(folder + "/out"); visible(folder + "/out"), open(folder + "/out/part-00001").read(), sorted(sc.textFile(folder + "/out").collect())
n.saveAsTextFile(folder + "/out", "org.apache.hadoop.io.compress.GzipCodec"); visible(folder + "/out"), sc.textFile(folder + "/out").map(int).sum()
n.saveAsTextFile(folder + "/in")
kv.map(lambda p: Point(*p)).saveAsPickleFile(folder + "/out"); sorted(sc.pickleFile(folder + "/out").map(repr).collect())
kv.saveAsSequenceFile(folder + "/a"); P([(1.5, True), (0.5, False)], 1).saveAsSequenceFile(folder + "/b"); P([("k", None)], 1).saveAsSequenceFile(folder + "/c"); [sorted(sc.sequenceFile(folder + name).collect()) for name in ("/a", "/b", "/c")]
sc.addFile(folder + "/fixed"); sc.addFile(folder + "/in", True); files = api.SparkFiles; n.map(lambda x: open(files.get("fixed")).read() + str(len(open(files.get("in/a.txt")).read()))).first(), open(files.get("fixed")).read(), len(sc.listFiles), "fixed" in os.listdir(files.getRootDirectory())
packed = __import__("shutil").make_archive(folder + "/a", "gztar", folder + "/in"); sc.addArchive(packed); sc.addArchive(packed); get = api.SparkFiles.get; n.map(lambda x: sorted(os.listdir(get("a.tar.gz")))).first(), len(open(get("a.tar.gz/a.txt")).read()), [url.replace(folder, "") for url in sc.listArchives]
sc.addPyFile(folder + "/helper_module.py"); n.map(lambda x: __import__("helper_module").triple(x)).sum()
sc.setLocalProperty("p", "q"); get = api.TaskContext.get; get(), sc.getLocalProperty("p"), n.mapPartitions(lambda it: [(get().partitionId(), get().attemptNumber(), get().getLocalProperty("p"), get().cpus(), get().resources(), get().stageId() > 0, get().taskAttemptId() > 0)]).collect()
wide = P([("a", 1, 3), ["b", 2, 4]]); sorted(wide.join(wide).collect()), sorted(wide.leftOuterJoin(P([("a", 5, 6)])).collect()), n.stats().n, float(n.stats().maxValue)
sc.runJob(n, lambda it: [sum(it)]), sc.runJob(n, list, [2, 0])
sc.setJobGroup("g", "what"); sc.setJobDescription("else"); sc.setInterruptOnCancel(True); sc.cancelJobGroup("other"); sc.cancelAllJobs(); [sc.getLocalProperty("spark." + key) for key in ("jobGroup.id", "job.description", "job.interruptOnCancel")]
sc.setLogLevel("OFF"); sc.master, sc.appName, sc.defaultParallelism, sc.defaultMinPartitions, sc.getConf().get("spark.own.setting"), sc.resources, api.SparkContext.getOrCreate() is sc
[type(x).__name__ for x in (sc.version, sc.applicationId, sc.startTime, sc.sparkUser())], sc.uiWebUrl, n.map(lambda x: os.environ["OWN"]).first()
sc.addJobTag("a"); sc.addJobTag("b"); sc.removeJobTag("a"); tags = sc.getJobTags(); sc.cancelJobsWithTag("b"); sc.clearJobTags(); tags, sc.getJobTags(), sc.version
sc.setJobGroup("tracked", ""); n.count(); t = sc.statusTracker(); [(t.getJobInfo(j).jobId == j, len(t.getJobInfo(j).stageIds)) for j in t.getJobIdsForGroup("tracked")], n.cleanShuffleDependencies()
api.SparkContext()
c = api.SparkConf(False).set("z", 0.5).setMaster("m").setAppName("a").setSparkHome("h").setAll([("x", 1)]).setIfMissing("x", 2).setExecutorEnv("K", "V"); sorted(c.getAll()), c.get("y", "d"), c.contains("x"), "x=1" in c.toDebugString()
""".strip().splitlines()
CUSTOM_ACCUMULATOR = next(i for i, line in enumerate(PROGRAMS) if line.startswith("class Union"))
PROGRAMS[CUSTOM_ACCUMULATOR] += (
    "\nseen = sc.accumulator({0}, Union()); n.foreach(lambda x: seen.add({x % 3})); sorted(seen.value)"
)


def result_of(program, sc, api, folder):
    for name, content in FILES.items():
        os.makedirs(os.path.dirname(f"{folder}/{name}"), exist_ok=True)
        with open(f"{folder}/{name}", "wb") as file:
            file.write(content)
    names = {"__name__": "__main__", "sc": sc, "api": api, "folder": folder}
    exec(PRELUDE, names)
    *statements, last = ast.parse(program).body
    try:
        exec(compile(ast.Module(statements, []), "program", "exec"), names)
        return ascii(eval(compile(ast.Expression(last.value), "program", "eval"), names))
    except (NameError, AttributeError):
        raise
    except Exception as error:
        # What a task or the JVM raises has another class in each engine.
        return (
            f"raises {type(error).__name__}" if type(error) in (ValueError, TypeError) else "fails"
        )


def quiet_conf(api):
    return api.SparkConf().set("spark.ui.enabled", False).set("spark.ui.showConsoleProgress", False)


def results(api, master="local[2]"):
    warnings.simplefilter("ignore")
    conf = quiet_conf(api).setMaster(master).setAppName("programs").setExecutorEnv("OWN", "value")
    conf.set("spark.own.setting", 7)
    with tempfile.TemporaryDirectory() as root, api.SparkContext(conf=conf) as sc:
        sc.setLogLevel("OFF")
        return {
            program: result_of(program, sc, api, f"{root}/{i}")
            for i, program in enumerate(PROGRAMS)
        }


def signatures(api):
    """Each public member of the classes, with its parameters and their plain defaults."""

    def parameters(member):
        if not callable(member):
            return None
        found = inspect.signature(member).parameters.values()
        plain = (bool, int, float, type(None))
        return [
            p.name + (f"={p.default}" if isinstance(p.default, plain) else "")
            for p in found
            if p.name != "self" and p.kind != p.KEYWORD_ONLY
        ]

    return {
        f"{kind}.{name}": parameters(member)
        for kind in ("RDD", "SparkContext", "SparkConf", "TaskContext", "SparkFiles", "Accumulator")
        for name, member in inspect.getmembers(getattr(api, kind))
        if not name.startswith("_") and not name.isupper()
    }
