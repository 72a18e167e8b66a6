"""Tells a program that imports this module for DataFrames that Iskra has none."""

raise ImportError("Iskra has only RDDs: SparkSession and DataFrames need Spark's JVM")
