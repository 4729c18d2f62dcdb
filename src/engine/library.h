// Finds and loads libchdb.so, ClickHouse's embedded engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace partload::engine {

// The part of chDB's C API that we use; its package has no header. Every handle is a void*.
struct Library {
  void** (*connect)(int argc, char** argv);
  void (*close_conn)(void** connection);
  void* (*query_n)(void* connection, const char* sql, size_t, const char* format, size_t);
  void* (*query_cmdline)(int argc, char** argv);
  const char* (*result_error)(void* result);
  char* (*result_buffer)(void* result);
  size_t (*result_length)(void* result);
  uint64_t (*result_rows_read)(void* result);
  double (*result_elapsed)(void* result);
  void (*destroy_query_result)(void* result);
  void* (*stream_query_n)(void* connection, const char* sql, size_t, const char* format, size_t);
  void* (*stream_fetch_result)(void* connection, void* stream);
  void (*stream_cancel_query)(void* connection, void* stream);
  void* (*stream_insert)(void* connection, const char* sql, const char* format);
  int (*stream_append)(void* stream, const void* bytes, size_t size);
  void* (*stream_done)(void* stream);
  const char* (*stream_insert_error)(void* stream);
  void (*stream_cancel_insert)(void* stream);
  void (*destroy_insert_stream)(void* stream);
  void (*set_signal_handlers_enabled)(int enabled);
};

// The first that exists of: $PARTLOAD_LIBCHDB; ../lib/partload/libchdb.so from the program, where
// packages put it; the cache that scripts/fetch-engine fills. Throws kCheck if there is none.
std::string FindLibrary();

// Loads the library on the first call. Any thread may call it.
const Library& LoadLibrary();

}  // namespace partload::engine
