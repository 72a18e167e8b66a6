"""beside_arrow.py MODULE...: imports the modules in that order, and has them work together."""

import importlib
import sys
import tempfile

for name in sys.argv[1:]:
    importlib.import_module(name)


def doubled(batches):
    import numpy
    import pyarrow

    for batch in batches:
        yield pyarrow.record_batch({"id": numpy.asarray(batch["id"]) * 2})


session = importlib.import_module("iskra.sql").SparkSession
spark = session.builder.master("local-cluster[2,1,256]").getOrCreate()
with tempfile.TemporaryDirectory() as folder:
    spark.range(1000).mapInArrow(doubled, "id long").write.parquet(folder + "/table")
    table = importlib.import_module("pyarrow.parquet").read_table(folder + "/table")
    assert table["id"].to_numpy().sum() == 999000
    assert spark.read.parquet(folder + "/table").toArrow().num_rows == 1000
