# ruff: noqa: E501
"""Programs on DataFrames that must give the same results on PySpark and on Iskra.

Each is an expression, or statements and then an expression. They run in the zone of New York, with
the session in that of Berlin, so that a mix-up of the two shows. `out` is a path that does not exist.
"""

import ast
import contextlib
import importlib
import io
import os
import tempfile
import time
import warnings

PRELUDE = r"""
import collections, glob, gzip, os, random
from datetime import date, datetime, timezone
from decimal import Decimal
import pandas as pd, pyarrow as pa, pyarrow.parquet as pq
Row, T, F = sql.Row, sql.types, sql.functions
sc, C, out = spark.sparkContext, spark.createDataFrame, folder + "/out"

def file(text, name="f"):
    os.makedirs(os.path.dirname(f"{folder}/in/{name}"), exist_ok=True)
    with open(f"{folder}/in/{name}", "wb") as f:
        f.write(text if isinstance(text, bytes) else text.encode())
    return folder + "/in"
def parquet(name="f.parquet", **columns):
    pq.write_table(pa.table(columns), file("", name) + "/" + name)
    return folder + "/in"
rows = lambda df: (df.schema.simpleString(), list(map(tuple, df.collect())))
bag = lambda df: (df.schema.simpleString(), sorted(map(tuple, df.collect()), key=repr))
csv = lambda text, schema=None, **options: rows(spark.read.options(**options).csv(file(text), schema))
json = lambda text, schema=None, **options: rows(spark.read.options(**options).json(file(text), schema))
types = lambda *columns, **options: csv("\n".join(map(";".join, zip(*(c.split("|") for c in columns)))), sep=";", inferSchema=True, **options)
parts = lambda path: sorted(glob.glob(path + "/**/part-*", recursive=True))
folders = lambda path: sorted({os.path.dirname(p).removeprefix(path) for p in parts(path)})
def written(df, kind, **options):
    df.coalesce(1).write.mode("overwrite").options(**options).format(kind).save(out)
    return open(parts(out)[0], newline="").read()
def noise(seed, alphabet, count):
    draw = random.Random(seed)
    return "\n".join("".join(draw.choices(alphabet, k=draw.randrange(1, 9))) for _ in range(count))

people = C([("Ann", 31, 1.5), ("Bob", None, -0.0), ("ann", 7, float("nan")), (None, 31, None), ("Éva", 7, 0.0)], "name string, age int, score double")
FLAT = "b tinyint, s smallint, i int, l long, f float, d double, t boolean, x string, day date, at timestamp, local timestamp_ntz, m decimal(12,3)"
flat = C([(1, -2, 3, 2**62, 0.1, 1e21, True, 'é "q", x', date(2024, 2, 29), datetime(2024, 7, 1, 1, 2, 3, 456789), datetime(1969, 1, 1, 0, 0, 0, 5000), Decimal("-1.5")), (None,) * 12], FLAT)
NESTED = "id int, a array<int>, m map<string,array<string>>, s struct<x:double,y:struct<z:date>>, raw binary"
nested = C([(1, [1, None], {"e": None, "k": ["v", None]}, (1.0, (date(2020, 1, 2),)), b"\0\xff"), (2, [], {}, (None, None), b""), (3, None, None, None, None)], NESTED)
"""

ROWS_AND_TYPES = r"""
r = Row(b=1, a=Row(c=[Row(d=2)])); r, r.b, r["b"], r[0], r[:1], "a" in r, 1 in r, r.asDict(), r.asDict(True), len(r), r == (1, (((2,),) and [(2,)],)), type(r) is Row
P = Row("x", "y"); P, P(1, 2), P(1), list(P(1, 2).__fields__), "x" in P, hash(P(1, 2)) == hash((1, 2)), Row()
Row(a=1)["b"]
hasattr(Row(a=1), "b"), Row(count=3)["count"], callable(Row(count=3).count)
r = Row(a=1); r.a = 2; r
sc.parallelize([Row(k=i % 2, v=Row(w=i)) for i in range(4)], 2).keyBy(lambda r: r.k).groupByKey(1).mapValues(list).sortByKey().collect()
s = T.StructType([T.StructField("a", T.ArrayType(T.LongType(), False), False, {"k": 1})]).add("b", T.MapType(T.StringType(), T.DecimalType(5, 2))).add("c", "integer"); s, s.json(), s.simpleString(), s.names, s.fieldNames(), s["b"], s[0], s[1:], len(s), T.StructType.fromJson(s.jsonValue()) == s, s.treeString()
[(k(), k.typeName(), k().simpleString(), k().json()) for k in (T.NullType, T.StringType, T.BinaryType, T.BooleanType, T.DateType, T.TimestampType, T.TimestampNTZType, T.DecimalType, T.DoubleType, T.FloatType, T.ByteType, T.ShortType, T.IntegerType, T.LongType)]
[T.DataType.fromDDL(text) for text in ("a INT, `b c` String", "a: int, b: array<long>", "struct<a:int,b:decimal(4)>", "map<string, timestamp_ntz>", "a bigint NOT NULL", "decimal", "a real, b short, c byte, d integer, e void")]
T.DataType.fromDDL("a int b")
T.DataType.fromDDL("a integr")
"""

CREATING = r"""
rows(flat), flat.dtypes, flat.columns, repr(flat), flat.schema == T.DataType.fromDDL(FLAT)
rows(nested), nested.collect()[0]
rows(C([(1, 1.5, "a", True, b"x", Decimal("1.5"), date(2020, 1, 1), datetime(2020, 1, 1, 5), [1], {"k": 1.0}, (1, "x"))]))
rows(C([{"b": 1, "a": None}, {"a": "x", "c": [None, 2]}])), rows(C([Row(z=1, a=2)])), rows(C([[1, 2]], ["x"])), rows(C([Row(z=1, a=2)], ("p", "q")))
P = collections.namedtuple("P", "x y"); O = type("O", (), {}); o = O(); o.b, o.a = 1, "x"; rows(C([P(1, P(2, 3))])), rows(C([o])), rows(C([o], "b long, c int"))
rows(C([(1,), ("a",)])), rows(C([(True,), (1.5,), (Decimal("2.50"),)], "s string"))
C([(1,), (1.5,)])
C([(None,)])
C([1, 2])
C([])
rows(C([], "a int")), rows(C([1, None], "int")), rows(C(["a"], T.StringType())), rows(C(sc.parallelize([1.5]), "double"))
C([(1,)], "a double")
C([(1, 2)], "a int")
C([(300,)], "a tinyint")
C([(None,)], T.StructType().add("a", "integer", False))
C([("1",)], "a int")
rows(C([(Decimal("1.005"),), (Decimal("-1.005"),), (Decimal("1E+2"),)], "a decimal(5,2)")), rows(C([(datetime(2020, 1, 1, tzinfo=timezone.utc), datetime(2020, 1, 1, 5))], "a timestamp, b date"))
rdd = sc.parallelize([(1, None), (2, "b"), (3, "c")], 2); rows(rdd.toDF()), rows(rdd.toDF(["n", "s"])), rows(rdd.toDF("n int, s string")), rows(C(rdd, samplingRatio=1.0)), rdd.toDF().rdd.getNumPartitions()
rows(spark.range(3)), rows(spark.range(10, 0, -4, 2)), spark.range(5, numPartitions=3).rdd.glom().collect(), spark.range(1).schema
rows(C(pd.DataFrame({"i": [1, 2], "f": [1.5, None], "b": [True, False], "t": pd.to_datetime(["2020-06-01 12:00", "2021-01-01 00:00"]), "d": [date(2020, 1, 1), None], "l": [[1], [2, 3]]})))
rows(C(pd.DataFrame({"i": [1], "s": ["x"]}), "a int, b string")), rows(C(pd.DataFrame([[1, 2]]))), rows(C(pd.DataFrame({"i": [1]}), ["n"]))
p = flat.toPandas(); p.dtypes.astype(str).tolist(), p.astype(str).values.tolist()
p = flat.limit(1).toPandas(); p.dtypes.astype(str).tolist(), p.astype(str).values.tolist(), list(people.limit(0).toPandas().columns)
nested.toPandas().values.tolist()
flat.toArrow().to_pylist()[1], flat.toArrow().column("m").to_pylist(), nested.toArrow().to_pylist()
spark.conf.set("spark.sql.shuffle.partitions", 3); spark.conf.get("spark.sql.shuffle.partitions"), spark.conf.get("x.y", "z"), spark.conf.get("spark.sql.session.timeZone"), spark.conf.get("spark.sql.sources.partitionOverwriteMode"), spark.version
spark.conf.get("x.y")
S = sql.SparkSession; S.getActiveSession() is spark, S.active() is spark, S.builder.appName("other").getOrCreate() is spark, people.sparkSession is spark, spark.newSession().sparkContext is sc, rows(sql.SQLContext(sc).createDataFrame([(1,)]))
"""

METHODS = r"""
people.count(), people.first(), people.head(), people.head(2), people.take(0), people.take(9), people.isEmpty(), people.limit(0).isEmpty(), people.limit(0).first(), list(people.toLocalIterator()), people.isStreaming
people.rdd.map(lambda r: (r.name, r["age"])).collect(), people.rdd is people.rdd
rows(people.select("AGE", "name")), rows(people.select(["age"])), rows(people.select("*", people.age, people["name"].alias("n"), F.col("score"))), rows(people[["age", "age"]]), rows(people.select(people[1]))
people.select("absent")
people.toDF("a", "A", "b").select("a")
rows(C([(1, 2)], ["a.b", "c d"]).select("`a.b`", "c d"))
rows(people.drop("AGE", "absent")), rows(people.drop(people.name)), rows(people.toDF("a", "b", "c").withColumnRenamed("A", "z").withColumnRenamed("absent", "y").withColumnsRenamed({"b": "q"}))
people.toDF("a")
rows(people.limit(2)), rows(spark.range(100, numPartitions=7).limit(30).limit(40).select("id"))[1][-1], people.limit(99).count(), people.limit(3).rdd.getNumPartitions()
rows(people.union(people.limit(1))), rows(C([(1, 1, None)], "a int, b int, c void").unionAll(C([(2**40, 0.5, "x")], "x long, y float, z string")))
people.union(people.select("name"))
rows(people.unionByName(people.select("score", "AGE", "name"))), rows(people.select("name").limit(1).unionByName(people.select("age").limit(1), allowMissingColumns=True))
people.unionByName(people.toDF("name", "age", "other"))
d = spark.range(20, numPartitions=5); d.coalesce(2).rdd.getNumPartitions(), rows(d.coalesce(1)), d.coalesce(9).rdd.getNumPartitions(), d.repartition(4).rdd.getNumPartitions(), bag(d.repartition(3))
d = C([(i % 3, i) for i in range(30)], "k int, v int"); [sorted(k for part in r.rdd.glom().collect() for k in {row.k for row in part}) for r in (d.repartition(4, "k"), d.repartition("k"), d.repartition(2, d.k))]
bag(people.select("age").distinct()), people.select("score").distinct().count(), bag(people.union(people).distinct().select("name")), bag(people.coalesce(1).dropDuplicates(["age"]).select("name")), people.drop_duplicates(["AGE", "name"]).count()
bag(nested.drop("m").union(nested.drop("m")).distinct()), bag(flat.union(flat).dropDuplicates())
nested.distinct().count()
[rows(people.sort(*key).select("name")) for key in (["name"], [people.name.desc()], ["age", F.desc("name")], [people.age.asc_nulls_last(), "name"], [people.age.desc_nulls_first(), F.asc("name")], ["score", "name"], [people.score.desc(), "name"])]
rows(people.orderBy(["age", "name"], ascending=[False, True])), rows(people.sort("name", ascending=False)), rows(people.coalesce(1).sortWithinPartitions("age", "name", ascending=False))
[rows(flat.sort(F.desc(c)).select("i")) for c in flat.columns], [rows(nested.sort(c).select("id")) for c in ("a", "s", "raw")]
d = C([(Decimal(i * 7919 % 1000 - 500) / 10, i * 31 % 17 - 8) for i in range(3000)], "m decimal(9,1), n int").repartition(5).sort("n", F.desc("m")).collect(); len(d), d[::211]
d = people.cache(); d is people, d.is_cached, str(d.storageLevel), d.count(), rows(d.select("age")), d.unpersist().is_cached, people.persist().unpersist(True).count()
sc.setCheckpointDir(out); rows(people.checkpoint()), rows(people.localCheckpoint(False)), rows(people.transform(lambda d, c: d.select(c), "age").alias("p").hint("coalesce", 1))
total = sc.accumulator(0); people.foreach(lambda r: total.add(r.age or 0)); people.foreachPartition(lambda rs: total.add(len(list(rs)))); total.value
people.show(); people.show(2, False); people.show(1, 2); people.show(2, vertical=True); people.limit(0).show(); people.limit(0).show(vertical=True); people.show(0)
flat.show(); flat.show(truncate=False); nested.show(truncate=False); flat.printSchema(); nested.printSchema(); nested.printSchema(1); spark.range(1).printSchema()
C([("a\nb\t", 1e-4, 1e7), ("漢字", 123456.789, float("-inf"))], ["x\ny", "d", "e"]).show()
"""

BATCHES = r"""
rows(flat.mapInArrow(lambda bs: bs, flat.schema)), rows(nested.mapInArrow(lambda bs: (b.slice(1) for b in bs), nested.schema))
rows(flat.coalesce(1).mapInArrow(lambda bs: (pa.record_batch([[str(t) for t in b.schema.types]], ["t"]) for b in bs), "t string"))
spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 4); rows(spark.range(10, numPartitions=1).mapInArrow(lambda bs: (pa.record_batch([[b.num_rows]], ["n"]) for b in bs), "n long"))
rows(flat.limit(1).mapInPandas(lambda fs: fs, flat.schema)), rows(nested.mapInPandas(lambda fs: fs, nested.schema)), rows(people.mapInPandas(lambda fs: fs, people.schema))
rows(flat.coalesce(1).mapInPandas(lambda fs: (pd.DataFrame({"t": f.dtypes.astype(str), "v": [str(v) for v in f.iloc[0]]}) for f in fs), "t string, v string"))
rows(people.mapInPandas(lambda fs: (f[f.age > 7][["age", "name"]] for f in fs), "name string, age long")), rows(people.coalesce(1).mapInPandas(lambda fs: [pd.DataFrame([[1, "x"]]), pd.DataFrame()], "a int, b string"))
rows(people.mapInPandas(lambda fs: fs, "name string, other int, score double"))
rows(people.mapInPandas(lambda fs: [1], "a int"))
rows(people.coalesce(1).mapInPandas(lambda fs: [pd.DataFrame({"a": [1.5]})], "a int"))
bag(people.groupBy("age").applyInPandas(lambda f: pd.DataFrame({"n": [len(f)], "age": f.age[:1]}), "age int, n long"))
bag(people.groupby(people.age, "name").applyInPandas(lambda key, f: pd.DataFrame([[repr([None if pd.isna(k) else str(k) for k in key]), len(f)]]), "k string, n int")), bag(people.groupBy().applyInPandas(lambda f: pd.DataFrame([len(f)]), "n int"))
bag(spark.range(25000, numPartitions=3).rdd.map(lambda r: (r.id % 2, r.id)).toDF(["k", "v"]).groupBy(["k"]).applyInPandas(lambda f: f.groupby("k", as_index=False).sum(), "k long, v long"))
bag(people.groupBy("age").applyInArrow(lambda key, t: pa.table({"n": [t.num_rows], "k": [str(key[0].as_py())]}), "k string, n long"))
"""

READING = r"""
rows(spark.read.text(file(b"\xef\xbb\xbfa\r\n\n b\xff\rc"))), rows(spark.read.text(file("a\nb\n"), wholetext=True)), rows(spark.read.text([file("a|b\n||c")], lineSep="|")), rows(spark.read.format("text").schema("line string").load(file("x")))
rows(spark.read.text(file(gzip.compress(b"a\nb"), "f.gz")))
spark.read.text(folder + "/absent")
spark.read.csv(folder + "/absent/*.csv")
file("1", "a,b"); file("2", "c"); bag(spark.read.text([folder + "/in/a,b", folder + "/in/c"])), bag(spark.read.text(folder + "/in/{c,d}")), bag(spark.read.option("path", folder + "/in/c").format("csv").load())
csv('a,b,c\n1,"x,y",\n\n  \n"",2\n1,2,3,4\n'), csv("\ufeffa,A,,b,b\r\n1,2,3,4,5\r\n", header=True), csv("a,b\n", header=True)
csv("a;b\n1;2", sep=";"), csv("a\tb", delimiter="\\t"), csv("a||b|c", sep="||"), csv("a,b;c,d", lineSep=";"), csv(b"\xe9,\xff", encoding="ISO-8859-1"), csv(b"\xe9,b")
csv('"a\\"b","c\\\\d","e\\f",g\\h,"a ""b"" c"'), csv('"a""b","c\\"', escape='"'), csv("'a,b',\"c\"", quote="'"), csv('"a,b"', quote=""), csv('"a" ,"b" c,d"e", "f"')
csv("#x\na,b\n#y\n1,#2", comment="#", header=True), csv(' a , "b" ,c ', ignoreLeadingWhiteSpace=True), csv(' a ,"b " , ', ignoreTrailingWhiteSpace=True)
csv('NA,,"","NA",x', nullValue="NA"), csv('"",,x', emptyValue="E"), csv("n,p,m,Inf,NaN", "a double, b float, c double, d double, e double", nanValue="n", positiveInf="p", negativeInf="m")
csv('a,b\r\n"x\ny",1\r\n\r\n2,"z"', multiLine=True, header=True), csv('"x\ny",1'), csv('#"\n1,2\n', multiLine=True, comment="#")
[csv(f'a,b{end}1,"x{inner}y{inner}"{end}2,z{end}', multiLine=True, header=True) for end in ("\n", "\r\n", "\r") for inner in ("\n", "\r\n", "\r", "\r\r\n")]
csv(b'\xef\xbb\xbf"x\r\ny",1\r\n2,"\r\n"', multiLine=True), csv(b'a,b\r\n"\xe9\r\n\xff",1', multiLine=True, encoding="ISO-8859-1")
csv(noise(1, 'ab,"  ', 150), "a string, b string, c string")
csv(noise(2, 'ab,""\\', 200).replace('"\\', '"a'), "a string, b string, c string")
csv(noise(3, 'ab,""', 150), "a string, b string, c string", escape='"')
types("1|2", "1|3000000000", "1|1.5", "1|99999999999999999999", "1e3|2", "true|FALSE", "1|true", "|", "1|", " 1|2", "+1|007", "1,000|2", "NaN|-Inf", "1d|2f", "0x1|1", ".5|5.", "1.5|99999999999999999999")
types("2024-02-29|2024-01-01", "2024-02-30|2024-01-01", "2024-02-29|2024-01-01 10:00:00", "2024-02-29T10:00:00.5Z|2024-01-01 10:00:00+01:00", "2024-1-5|2024-01-06", "01/02/2024|01/03/2024", "2024-01-01|1", "2024-01-01 10:00|2024-01-01 10:01")
types("2024-02-29|2024-01-01", preferDate=False), types("29/02/2024|01/01/2024", "29/02/2024 10:00|01/01/2024 11:00", dateFormat="dd/MM/yyyy", timestampFormat="dd/MM/yyyy HH:mm"), types("a|1", "b|2.5", header=True), types("1|2", samplingRatio=1.0)
csv("1,300,x\n 1,1.0,TRUE\n+1,-5,false\n2147483648,,yes", "a int, b tinyint, c boolean"), csv('1.005,1e2,"1,234.5",1000000,x', "a decimal(6,2), b decimal(6,2), c decimal(6,2), d decimal(6,2), e decimal(6,2)"), csv("1e400,1e-400, 2.5 ,infinity,é", "a double, b double, c float, d double, e binary")
csv("2024\n2024-2\n2024-2-3 x\n2024-02-03T10\n2024-13-01\n20240203\n 2024-02-03 \n1500-01-01", "d date")
csv("2024-03-31 02:30:00\n2024-10-27 02:30:00\n2024-1-2 3:4:5.1234567\n2024-01-02T03:04:05 UTC\n2024-01-02 03:04:05-0130\n2024-01-02 03:04:05 Asia/Tokyo\n2024-01-02 24:00:00\n2024-01-02 03\n2024-01-02\nx", "t timestamp")
csv("2024-01-02 03:04:05", "t timestamp", timeZone="+05:00"), csv("2024-01-02 03:04:05\n2024-01-02 03:04:05Z", "t timestamp_ntz"), csv("02.01.24 03:04", "t timestamp_ntz", timestampNTZFormat="dd.MM.yy HH:mm")
csv("5 Mar 2024 1:05 PM\n15 MAR 2024 12:00 am\n5 March 2024 1:05 PM", "t timestamp", timestampFormat="d MMM yyyy h:mm a"), csv("20240102\n2024012", "d date", dateFormat="yyyyMMdd"), csv("2024-01-02T03:04\n2024-01-02T03:04:05.5+01:00", "t timestamp", timestampFormat="yyyy-MM-dd'T'HH:mm[:ss.SSSXXX]")
bad = "1,a\nx,b\n2\n3,c,d"; csv(bad, "n int, s string, _corrupt_record string"), csv(bad, "bad string, n int, s string", columnNameOfCorruptRecord="bad"), csv(bad, "n int, s string", mode="DROPMALFORMED")
csv("1\nx", "n int", mode="FAILFAST")
csv("B,a\n1,2", "b int, a int", header=True, enforceSchema=False), csv("b,a\n1,2", "a int, b int", header=True)
csv("b,a\n1,2", "a int, b int", header=True, enforceSchema=False)
csv("1", "a array<int>")
csv("1", header="yes")
json('{"b":1,"a":"x","c":{"z":[1,2.5],"y":null},"e":{},"l":[],"n":null}\n\n{"b":1.5,"a":2,"big":99999999999999999999,"t":true,"s":""}\n[{"b":2},{"b":3}]')
json('{"a":1}\n{"a":[1, 2]}\n{"a":{"b" : 1.50}}\n{"a":1.50}\n{"a":true}'), json('{"a":1,"b":[1.5],"c":true}', primitivesAsString=True), json('{"a":[{"x":1},{"y":"z"},null],"b":[[1],[]],"c":[{}]}')
json('{"a":1}\nnot json\n{"a":2\n3\n{"a":3} tail\n{"a":01}\n{"a":4,}'), json('{"a":1}\nx', mode="DROPMALFORMED"), json('{"a":1}\nx', columnNameOfCorruptRecord="bad")
json('{"a":1}\nx', mode="FAILFAST")
json("{'a':'x\"y'}\n{\"a\":\"\\u00e9\\ud83d\\ude00\\n\\/\"}\n{\"a\":\"\\q\"}\n{\"a\":\"\t\"}"), json("{'a':1}\n{\"a\":2}", allowSingleQuotes=False), json('{a:1, /* c */ "b":2} // d', allowUnquotedFieldNames=True, allowComments=True)
json('{"d":NaN}\n{"d":-Infinity}\n{"d":"NaN"}\n{"d":"1.5"}\n{"d":1}\n{"d":+INF}\n{"d":1E2}', "d double"), json('{"d":NaN}\n{"d":1}'), json('{"a":1,"a":2}', "a int")
json('{"i":1.0,"s":"x"}\n{"i":"1","s":1}\n{"i":3000000000}\n{"i":"","s":""}\n{"I":1}\n{"i":true}\n[]', "i int, s string, _corrupt_record string")
json('{"a":[1,"x"],"s":{"x":"bad","y":2},"m":{"l":null,"k":1},"z":1}\n{"a":1,"s":[],"m":{},"z":2}', "a array<int>, s struct<x:int,y:int>, m map<string,int>, z int")
json('{"m":1.005,"b":"AP8=","d":"2024-01-02","t":"2024-01-02T03:04:05.678Z","n":"2024-01-02T03:04:05","y":true}\n{"m":"2.5","t":1700000000,"y":"true","b":1}', "m decimal(5,2), b binary, d date, t timestamp, n timestamp_ntz, y boolean")
json('{"d":"02/01/2024","t":"02/01/2024 03"}', "d date, t timestamp", dateFormat="dd/MM/yyyy", timestampFormat="dd/MM/yyyy HH", timeZone="UTC"), json('{"t":"2024-01-02T03:04:05Z"}'), json('{"a":1};{"a":2}', lineSep=";")
json('[\n {"a": 1},\n {"a": 2, "b": "x"}\n]\n', multiLine=True), json('\ufeff{\r\n"a": 1\r\n}', multiLine=True), json(b'{"a":"\xe9"}', multiLine=True, encoding="ISO-8859-1"), json('{\n"a": 1\n}', "a int")
rows(spark.read.parquet(parquet(u8=pa.array([200], "uint8"), u32=pa.array([2**32 - 1], "uint32"), u64=pa.array([2**64 - 1], "uint64"), i8=pa.array([-1], "int8"), ms=pa.array([1], pa.timestamp("ms", "UTC")), naive=pa.array([1], pa.timestamp("us")), s=pa.array(["x"]).dictionary_encode(), big=pa.array(["y"], "large_string"), fixed=pa.array([b"ab"], pa.binary(2)), none=pa.nulls(1), l=pa.array([[1]], pa.large_list(pa.int16())), m=pa.array([Decimal("1.25")]))))
parquet("a.parquet", x=[1], y=["a"]); parquet("b.parquet", x=[2], z=[{"p": 1.5}]); path = folder + "/in"; bag(spark.read.parquet(path)), bag(spark.read.option("mergeSchema", True).parquet(path)), bag(spark.read.schema("X long, absent int").parquet(path)), bag(spark.read.parquet(path + "/a.parquet", path + "/b.parquet").select("y")), spark.read.load(path).count()
parquet("a.parquet", x=[1]); spark.read.parquet(parquet("b.parquet", x=["a"]), mergeSchema=True).count()
for name in ("i=1/l=1/f=1/d=2024-01-02/s=a%2Fb/m=1", "i=02/l=3000000000/f=1.5/d=__HIVE_DEFAULT_PARTITION__/s=1/m=2024-01-02"): path = parquet(name + "/f.parquet", v=[1])¶bag(spark.read.parquet(path)), bag(spark.read.parquet(path).select("s", "i")), bag(spark.read.schema("i string, v long").parquet(path)), bag(spark.read.parquet(path + "/i=1")), bag(spark.read.option("basePath", path).parquet(path + "/i=1"))
file("a,b\n1,2", "k=1/f"); path = file("a,b\n3,4", "k=2/f"); bag(spark.read.csv(path, header=True, inferSchema=True)), bag(spark.read.csv(path, "k string, a int, b int", header=True)), bag(spark.read.text(path)), bag(spark.read.csv(path + "/k=*", header=True))
path = file('{"k":5,"v":1}', "k=1/f"); spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", False); bag(spark.read.json(path))
file("1", "a=1/f"); spark.read.text(file("2", "b=1/f")).count()
"""

WRITING = r"""
written(flat, "csv"), written(flat, "csv", header=True, sep="||", nullValue="NA", lineSep="\r\n"), written(people, "csv", quoteAll=True, header=True)
d = C([(s, s) for s in ("", " a ", "a\nb", 'a"b', "a\\b", "a,\\b", "#a", "a'b")], "a string, b string"); written(d, "csv"), written(d, "csv", escape='"'), written(d, "csv", quote="'", emptyValue="E", ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False)
written(flat.select("day", "at", "local"), "csv", dateFormat="EEE d MMMM yy", timestampFormat="yyyy/MM/dd hh:mm:ss.SSSSSS a Z", timestampNTZFormat="yyyy-MM-dd'T'HH 'o''clock'", timeZone="Asia/Kolkata"), written(flat.select("at", "i"), "csv", timeZone="UTC")
written(C([(x, x) for x in (1e-3, 9.9e-4, 1e7, 9999999.0, 100.0, float("inf"), 1.2345678901234e-10)], "d double, f float"), "csv")
written(nested, "csv")
written(flat, "json"), written(nested, "json"), written(people, "json", ignoreNullFields=False, lineSep=";"), written(flat.select("day", "at"), "json", dateFormat="dd/MM/yyyy", timestampFormat="HH:mm", timeZone="UTC")
written(people.select("name"), "text"), written(people.select("name"), "text", lineSep="|", encoding="UTF-8")
people.write.text(out)
people.select("age", "age").write.parquet(out)
[(people.write.mode("overwrite").format(kind).save(out, compression=codec), parts(out)[0].rpartition(".")[2], spark.read.format(kind).load(out).count()) for kind in ("csv", "json") for codec in ("none", "gzip", "bzip2", "deflate")]
[(flat.write.parquet(out, "overwrite", compression=codec), pq.read_metadata(parts(out)[0]).row_group(0).column(0).compression) for codec in (None, "none", "gzip", "zstd", "SNAPPY")]
flat.write.save(out + "1"); nested.write.parquet(out + "2"); people.limit(0).write.parquet(out + "3"); [bag(spark.read.parquet(out + n)) for n in "123"], pq.read_schema(parts(out + "1")[0]).field("local").type.tz
flat.write.csv(out + "1", header=True); nested.write.json(out + "2"); bag(spark.read.csv(out + "1", FLAT, header=True)), bag(spark.read.json(out + "2", NESTED))
people.write.parquet(out); people.write.parquet(out)
people.write.mode("other")
one = people.limit(1); [(df.write.mode(mode).json(out), spark.read.json(out).count()) for df, mode in ((people, "ignore"), (one, "ignore"), (one, "append"), (one, "Overwrite"))]
people.drop("score").union(C([("a/b=c d", -1), ("", 0)], "name string, age int")).select("*", F.col("age").alias("v")).write.partitionBy("AGE", "name").parquet(out); [f.lower() for f in folders(out)], sorted(map(repr, map(tuple, spark.read.parquet(out).collect())))
flat.select("i", "day", "t", "l").write.partitionBy(["day", "t"]).csv(out); folders(out), bag(spark.read.csv(out))
people.select("name", "age").write.partitionBy("age").text(out); bag(spark.read.text(out))
people.write.partitionBy("absent").parquet(out)
save = lambda rows, **options: (C(rows, "k int, v int").write.options(**options).parquet(out, "overwrite", "k"), bag(spark.read.parquet(out))); save([(1, 1), (2, 2)]), save([(2, 3), (3, 4)], partitionOverwriteMode="dynamic"), save([(3, 5), (4, 6)]), spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic"), save([(4, 7)]), save([(5, 8)], partitionOverwriteMode="static")
people.write.saveAsTable("People"); people.limit(1).write.saveAsTable("people", mode="append"); spark.table("people").count(), bag(spark.read.table("default.people").select("name")), bag(spark.read.parquet(spark.conf.get("spark.sql.warehouse.dir") + "/people").select("age"))
people.write.saveAsTable("twice"); people.write.saveAsTable("twice")
df = C([("007", 1), ("7", 2)], "zip string, n long"); df.write.partitionBy("zip").saveAsTable("zips"); C([(3, "07")], "N int, zip string").write.partitionBy("zip").saveAsTable("zips", mode="append"); bag(spark.table("zips"))
C([(1,)], "a int").write.saveAsTable("other"); C([("x",)], "b string").write.saveAsTable("other", mode="append")
people.write.saveAsTable("moved"); people.limit(1).select("age").write.option("PATH", out).saveAsTable("moved", "csv", "overwrite", header=True); spark.table("moved").count(), spark.table("moved").schema, len(parts(out))
save = lambda rows: C(rows, "v int, k int").write.saveAsTable("anew", mode="overwrite", partitionBy="k", partitionOverwriteMode="dynamic"); save([(1, 1), (2, 2)]); save([(3, 1)]); bag(spark.table("anew"))
C(sc.emptyRDD(), "a int").write.parquet(out); C(sc.emptyRDD(), "a int").write.csv(out + "2", header=True); rows(spark.read.parquet(out)), sc.textFile(out + "2").collect()
spark.conf.set("spark.sql.shared", "yes"); sql.SparkSession(sc).conf.get("spark.sql.shared"), spark.newSession().conf.get("spark.sql.shared", "no")
people.sort("age", "name", ascending=(False, False))
df = spark.range(0, 99, 1, 7); df.tail(17), df.tail(0), df.sample(1.0).count(), df.sample(False, 0.0, 3).count(), 20 < df.sample(0.5, 1).count() < 80, df.sample(fraction=0.5, seed=1).schema
file("1", "k=1/f"); [rows(spark.read.load(folder + "/in/k=1", kind, basePath=folder + "/in")) for kind in ("text", "csv")], rows(spark.read.option("basePath", file('{"a": 1}', "j=1/f")).json(folder + "/in/j=1"))
df = C([("é", datetime(2026, 1, 2, 3, 4))], "s string, at timestamp_ntz"); df.write.save(out, "json", encoding="UTF-8", timestampNTZFormat="dd.MM.yyyy HH:mm"); df.write.csv(out + "2", encoding="utf-8"); sc.textFile(out).collect(), sc.textFile(out + "2").collect(), rows(spark.read.load(out, "json", df.schema, timestampNTZFormat="dd.MM.yyyy HH:mm"))
people.select("name").coalesce(1).write.text(out, "gzip"); [gzip.open(part).read() for part in parts(out)]
import numpy as np; rows(C(np.ones((2, 2)))), rows(C(np.arange(2))), rows(C(np.arange(4).reshape(2, 2), ["a", "b"]))
sc.getConf().get("spark.app.id") == spark.conf.get("spark.app.id") == sc.applicationId
"""

# A program that needs a line end has a pilcrow in its place.
PROGRAMS = [
    line
    for part in (ROWS_AND_TYPES, CREATING, METHODS, BATCHES, READING, WRITING)
    for line in part.strip().splitlines()
]
_CHANGED = (
    "spark.sql.execution.arrow.maxRecordsPerBatch",
    "spark.sql.sources.partitionColumnTypeInference.enabled",
    "spark.sql.sources.partitionOverwriteMode",
)


def result_of(program, names):
    """The program's value and what it prints, or the kind of its error."""
    *statements, last = ast.parse(program.replace("¶", "\n")).body
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            exec(compile(ast.Module(statements, []), "program", "exec"), names)
            value = eval(compile(ast.Expression(last.value), "program", "eval"), names)
        return ascii(value) + printed.getvalue()
    except (NameError, NotImplementedError):
        raise
    except Exception as error:
        if os.environ.get("SHOW_ERRORS"):
            return f"fails with {error!r:.600}"
        kinds = {kind.__name__ for kind in type(error).__mro__}
        return "raises AnalysisException" if "AnalysisException" in kinds else "fails"


def results(engine, programs=PROGRAMS, master="local[2]", **settings):
    """Runs the programs on the package of this name."""
    warnings.simplefilter("ignore")
    os.environ["TZ"] = "America/New_York"
    time.tzset()
    sql = importlib.import_module(engine + ".sql")
    importlib.import_module(engine + ".sql.functions")
    found = {}
    with tempfile.TemporaryDirectory() as root:
        settings |= {
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.sql.session.timeZone": "Europe/Berlin",
            "spark.sql.shuffle.partitions": 3,
            "spark.sql.warehouse.dir": root + "/warehouse",
        }
        with sql.SparkSession.builder.master(master).config(map=settings).getOrCreate() as spark:
            spark.sparkContext.setLogLevel("OFF")
            for i, program in enumerate(programs):
                names = {
                    "__name__": "__main__",
                    "spark": spark,
                    "sql": sql,
                    "folder": f"{root}/{i}",
                }
                exec(PRELUDE, names)
                found[program] = result_of(program, names)
                for name in _CHANGED:
                    spark.conf.unset(name)
    return found
