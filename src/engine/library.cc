#include "engine/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/shortage.h"

namespace partload::engine {
namespace {

// scripts/fetch-engine pins the same release.
constexpr std::string_view kCachedLibrary = "partload/chdb-26.7.3/libchdb.so";
constexpr const char* kLibraryHint =
    "run `make` in the source tree to fetch it, or set PARTLOAD_LIBCHDB to a libchdb.so of 26.7";

Library Load() {
  const std::string path = FindLibrary();
  // Otherwise s3() without keys would ask the cloud's metadata service for the machine's own.
  setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  unsetenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  unsetenv("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  // Otherwise postgresql() would give text in the database's own encoding.
  setenv("PGCLIENTENCODING", "UTF8", 1);
  // The engine overlooks a write that `ulimit -f` has failed, and would finish a truncated part.
  std::signal(SIGXFSZ, SIG_DFL);
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) {
    const std::string message = fmt::format("cannot load the engine: {}", dlerror());
    if (LikelyShortage() == ENOMEM) throw ShortageError(ENOMEM, message).value();
    throw Error(ErrorKind::kCheck, message, kLibraryHint);
  }
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (function == nullptr) {
      throw Error(ErrorKind::kCheck, fmt::format("{} lacks {}", path, name), kLibraryHint);
    }
  };
  Library library{};
  bind(library.connect, "chdb_connect");
  bind(library.close_conn, "chdb_close_conn");
  bind(library.query_n, "chdb_query_n");
  bind(library.query_cmdline, "chdb_query_cmdline");
  bind(library.result_error, "chdb_result_error");
  bind(library.result_buffer, "chdb_result_buffer");
  bind(library.result_length, "chdb_result_length");
  bind(library.result_rows_read, "chdb_result_rows_read");
  bind(library.result_elapsed, "chdb_result_elapsed");
  bind(library.destroy_query_result, "chdb_destroy_query_result");
  bind(library.stream_query_n, "chdb_stream_query_n");
  bind(library.stream_fetch_result, "chdb_stream_fetch_result");
  bind(library.stream_cancel_query, "chdb_stream_cancel_query");
  bind(library.stream_insert, "chdb_stream_insert");
  bind(library.stream_append, "chdb_stream_append");
  bind(library.stream_done, "chdb_stream_done");
  bind(library.stream_insert_error, "chdb_stream_insert_error");
  bind(library.stream_cancel_insert, "chdb_stream_cancel_insert");
  bind(library.destroy_insert_stream, "chdb_destroy_insert_stream");
  bind(library.set_signal_handlers_enabled, "chdb_set_signal_handlers_enabled");
  // With the engine's own handlers, a crash can become a hang.
  library.set_signal_handlers_enabled(0);
  return library;
}

}  // namespace

std::string FindLibrary() {
  if (std::string chosen = GetEnv("PARTLOAD_LIBCHDB"); !chosen.empty()) {
    if (PathExists(chosen)) return chosen;
    throw Error(ErrorKind::kCheck,
                fmt::format("PARTLOAD_LIBCHDB names {}, which does not exist", chosen),
                kLibraryHint);
  }
  const std::string packaged = ParentPath(ParentPath(OwnExecutable())) + "/lib/partload/libchdb.so";
  const std::string cached =
      fmt::format("{}/{}", GetEnv("XDG_CACHE_HOME", GetEnv("HOME") + "/.cache"), kCachedLibrary);
  for (const std::string& path : {packaged, cached}) {
    if (PathExists(path)) return path;
  }
  throw Error(ErrorKind::kCheck,
              fmt::format("cannot find the engine at {} or {}", packaged, cached), kLibraryHint);
}

const Library& LoadLibrary() {
  static const Library library = Load();
  return library;
}

}  // namespace partload::engine
