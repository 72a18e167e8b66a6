"""GroupedData, under the name of the module in which PySpark has it."""

from iskra.sql.dataframe import GroupedData

__all__ = ["GroupedData"]
