iskra_library(engine
  SOURCES aggregator.cpp failure_trace.cpp frame.cpp key_audit.cpp key_index.cpp
          partition_operators.cpp pipe.cpp random_split.cpp running_task.cpp sort_run.cpp sorter.cpp
          statistics.cpp task.cpp thinning.cpp word_packing.cpp
  LINKS iskra_core iskra_base Boost::headers PkgConfig::LZ4 PkgConfig::XXHASH fmt::fmt)
