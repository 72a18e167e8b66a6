"""wordcount.py INPUT OUTPUT: how often each word occurs."""

import sys
from operator import add

from pyspark import SparkContext

with SparkContext() as sc:
    words = sc.textFile(sys.argv[1]).flatMap(str.split)
    counts = words.map(lambda word: (word, 1)).reduceByKey(add)
    counts.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(sys.argv[2])
