iskra_library(executor
  SOURCES blocks/block_file.cpp blocks/block_service.cpp blocks/fetcher.cpp blocks/report_upload.cpp
          blocks/spillable_file.cpp builtin_operators.cpp cache/block_cache.cpp
          cache/cached_readers.cpp cache/task_blocks.cpp crash_reporter.cpp executor.cpp
          executor_main.cpp services.cpp shared/broadcast_cache.cpp shared/made_once.cpp
          shuffle/fetch_plan.cpp shuffle/map_locations.cpp shuffle/output_copy.cpp
          shuffle/output_mover.cpp
          shuffle/shuffle_index.cpp shuffle/shuffle_reader.cpp shuffle/shuffle_store.cpp
          task_attempt.cpp
  LINKS iskra_storage iskra_engine iskra_core iskra_base Boost::headers PkgConfig::XXHASH
        OpenSSL::Crypto Threads::Threads backtrace fmt::fmt protobuf::libprotobuf-lite)

# libbacktrace comes with GCC, whose own headers other compilers do not search.
execute_process(COMMAND gcc -print-file-name=include
  OUTPUT_VARIABLE gcc_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
set_source_files_properties(crash_reporter.cpp PROPERTIES COMPILE_OPTIONS -idirafter${gcc_headers})
add_dependencies(iskra_executor iskra_protocol)
