iskra_library(executor
  SOURCES block_file.cpp builtin_operators.cpp cache/block_cache.cpp cache/task_blocks.cpp
          crash_reporter.cpp executor.cpp executor_main.cpp shared_objects.cpp
          shuffle/block_readers.cpp shuffle/block_transfer.cpp shuffle/output_mover.cpp
          shuffle/shuffle_store.cpp task_attempt.cpp
  LINKS iskra_storage iskra_engine iskra_core iskra_base Boost::headers PkgConfig::XXHASH
        Threads::Threads backtrace fmt::fmt protobuf::libprotobuf-lite)

# libbacktrace comes with GCC, whose own headers other compilers do not search.
execute_process(COMMAND gcc -print-file-name=include
  OUTPUT_VARIABLE gcc_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
set_source_files_properties(crash_reporter.cpp PROPERTIES COMPILE_OPTIONS -idirafter${gcc_headers})
add_dependencies(iskra_executor iskra_protocol)
