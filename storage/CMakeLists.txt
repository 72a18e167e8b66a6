iskra_library(storage
  SOURCES address.cpp authorities.cpp checkpoint_file.cpp coders.cpp columns.cpp commit_lock.cpp
          commit_record.cpp compression.cpp connector.cpp csv_boundary.cpp csv_reader.cpp
          csv_rows.cpp csv_writer.cpp file_system.cpp file_version.cpp http_connection.cpp
          json_reader.cpp json_writer.cpp listed_input.cpp listing.cpp local_file_system.cpp
          local_output.cpp local_version.cpp object_file.cpp object_store.cpp open_split.cpp
          overwrite_guard.cpp parquet.cpp patterns.cpp remote_file.cpp remote_file_system.cpp
          remote_output.cpp retries.cpp save_part.cpp sequence_reader.cpp sequence_writer.cpp
          source_readers.cpp splits.cpp store_error.cpp store_wait.cpp text_input.cpp
          text_values.cpp web_hdfs.cpp web_hdfs_client.cpp writables.cpp
  LINKS iskra_http iskra_core iskra_base Boost::headers BZip2::BZip2 OpenSSL::SSL PkgConfig::ZSTD
        Threads::Threads ZLIB::ZLIB fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson)
# Asio and regular expressions are slow to optimise, and these gain nothing by it.
set_source_files_properties(http_connection.cpp store_error.cpp PROPERTIES COMPILE_OPTIONS -Og)

if(ISKRA_ARROW_PREFIX)
  add_subdirectory(connector)
endif()
