// A scratch file for the engine, made of pieces of one or more inputs that have the same schema.
// It lets the engine read part of a large input, a stream, or thousands of small files at once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "format/typed/engine_format.h"
#include "format/typed/piece.h"
#include "model/batch.h"
#include "source/folder_columns.h"

namespace partload::format {

// Where a run of a file's rows came from.
struct Origin {
  const Slice* slice = nullptr;
  uint64_t first_row = 1;  // In the input.
  uint64_t start = 0;      // How many rows of the file come before it.
  source::Constants folders;

  // Whether their folders give the same columns.
  bool HasKeysOf(const Origin& other) const {
    constexpr auto kKey = &source::Constants::value_type::first;
    return std::ranges::equal(folders, other.folders, {}, kKey, kKey);
  }
};

class Bundle {
 public:
  Bundle(const EngineFormat& format, std::string_view schema, std::string directory);

  bool Takes(const EngineFormat& format, const Piece& piece) const;
  // Sets `origin.start`. Throws kBadInput if the body ends early.
  void Add(const Piece& piece, const Origin& origin);
  // Completes the file. Nothing may be added afterwards.
  const File& Finish();
  // A complete file of the first `count` origins.
  File Prefix(size_t count) const;

  const EngineFormat& format() const { return format_; }
  const std::string& schema() const { return schema_; }
  const std::vector<Origin>& origins() const { return origins_; }
  uint64_t rows() const { return end_.rows; }
  uint64_t pieces() const { return end_.pieces; }

 private:
  struct End {
    uint64_t bytes = 0;
    uint64_t rows = 0;
    uint64_t pieces = 0;
    uint64_t entry_bytes = 0;
  };

  std::string Trailer(const End& end) const;

  const EngineFormat& format_;
  const std::string schema_;
  const std::string directory_;
  File file_;
  std::string entries_;  // Of the footer.
  std::vector<Origin> origins_;
  std::vector<End> ends_;  // One for each origin.
  End end_;
};

[[noreturn]] void ThrowTruncated(std::string_view what);

}  // namespace partload::format
