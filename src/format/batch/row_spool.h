// Standard input as a stream: gathers what arrives, and hands over its whole rows as files.
#pragma once

#include <optional>
#include <string>

#include "format/target.h"
#include "format/text/chunker.h"
#include "format/text/text_format.h"
#include "model/batch.h"

namespace partload::format {

class RowSpool {
 public:
  // Reads `fd`, and keeps one file at a time in `folder`. `start` has been read from it already.
  RowSpool(int fd, std::string folder, Target target, std::string start = "")
      : fd_(fd), folder_(std::move(folder)), target_(std::move(target)), held_(std::move(start)) {}

  // Takes what arrives within `wait`, unless it is full. Returns whether anything did.
  bool Gather(Duration wait);
  bool full() const;
  bool ended() const { return ended_; }
  uint64_t held_bytes() const { return held_.size(); }

  // The whole rows that it holds, if there are any, in a file that lasts until the next call.
  // Throws kBadInput for input that is not CSV, TSV or JSON in UTF-8, and for a row that fills it.
  std::optional<Slice> Take();

 private:
  RowCutter::Cut WholeRows(std::string_view lines) const;

  int fd_;
  std::string folder_;
  Target target_;
  std::string held_;
  bool ended_ = false;
  std::optional<TextFormat> format_;
  uint64_t line_ = 1;
};

}  // namespace partload::format
