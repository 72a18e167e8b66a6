"""Where a program that needs DataFrames learns that Iskra has none."""

raise ImportError("Iskra has only RDDs: SparkSession and DataFrames need Spark's JVM")
