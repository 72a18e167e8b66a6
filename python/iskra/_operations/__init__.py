"""What the methods of `RDD` and `SparkContext` call to check and to plan their operations.

`_narrow`, `_numbers`, `_sampling`, `_saves`, `_sorting` and `_sources` do such work too. They are
in the folder above, since pickle files name them by their paths.
"""
