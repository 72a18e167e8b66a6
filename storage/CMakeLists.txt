iskra_library(storage
  SOURCES commit/commit_lock.cpp commit/commit_record.cpp commit/local_output.cpp
          commit/local_update_storage.cpp commit/overwrite_guard.cpp commit/receipts.cpp
          commit/remote_output.cpp commit/remote_update_storage.cpp commit/save_history.cpp
          commit/staged_parts.cpp commit/table_update.cpp formats/cells.cpp
          formats/checkpoint_file.cpp formats/columns.cpp formats/compression.cpp
          formats/compression_libraries.cpp formats/csv/boundary.cpp formats/csv/header.cpp
          formats/csv/reader.cpp formats/csv/rows.cpp formats/csv/writer.cpp
          formats/delimited_scanner.cpp
          formats/json_numbers.cpp formats/json_reader.cpp formats/json_writer.cpp
          formats/object_file.cpp formats/open_split.cpp formats/parquet/footers.cpp
          formats/parquet/row_group.cpp formats/parquet/served_file.cpp formats/parquet/writer.cpp
          formats/row_reader.cpp formats/save_part.cpp formats/sequence/reader.cpp
          formats/sequence/writables.cpp formats/sequence/writer.cpp
          formats/spark/csv_fields.cpp formats/spark/csv_reader.cpp formats/spark/inferred_types.cpp
          formats/spark/json_reader.cpp formats/spark/json_tape.cpp formats/spark/reader.cpp
          formats/spark/time_text.cpp formats/spark/values.cpp formats/spark/writers.cpp
          formats/split_sample.cpp formats/traced_text.cpp
          formats/text_input.cpp formats/text_values.cpp formats/whole_files.cpp fs/address.cpp fs/file_system.cpp
          fs/file_version.cpp fs/local_file_system.cpp fs/local_version.cpp
          fs/remote/authorities.cpp fs/remote/connector_client.cpp fs/remote/http_connection.cpp
          fs/remote/object_store.cpp fs/remote/remote_file.cpp fs/remote/remote_file_system.cpp
          fs/remote/retries.cpp fs/remote/store_error.cpp fs/remote/store_wait.cpp
          fs/remote/web_hdfs.cpp fs/remote/web_hdfs_client.cpp table/bad_rows.cpp
          table/delta/snapshot.cpp table/delta/table.cpp table/listed_input.cpp table/listing.cpp
          table/missing_columns.cpp table/partition_names.cpp table/partitioned_rows.cpp
          table/partitioning.cpp table/patterns.cpp table/predicate.cpp table/query.cpp
          table/splits.cpp table/table_logs.cpp
  LINKS iskra_engine iskra_http iskra_core iskra_base Boost::headers BZip2::BZip2 OpenSSL::SSL
        PkgConfig::ISAL PkgConfig::ZSTD Threads::Threads ZLIB::ZLIB fmt::fmt
        nlohmann_json::nlohmann_json simdjson::simdjson)
# Asio and regular expressions are slow to optimise, and these gain nothing by it.
set_source_files_properties(fs/remote/http_connection.cpp fs/remote/store_error.cpp
  PROPERTIES COMPILE_OPTIONS -Og)

if(ISKRA_ARROW_PREFIX)
  add_subdirectory(connector)
endif()
