// The ways in which reading a typed input stops, and what is to blame for each.
#pragma once

#include <exception>
#include <string>

#include "base/error.h"
#include "format/typed/engine_format.h"
#include "types/block.h"

namespace partload::format {

// An error to pass on as it is: it names its input already, which need not be the one that is
// being added, or it concerns none.
class FinalError : public Error {
 public:
  explicit FinalError(const Error& error) : Error(error) {}
};

// No input is to blame for a failure of the next stage.
class WatchedSink : public types::BlockSink {
 public:
  explicit WatchedSink(types::BlockSink& sink) : sink_(sink) {}

  void Append(const types::Block& block) override {
    try {
      sink_.Append(block);
    } catch (const Error& error) {
      throw FinalError(error);
    }
  }

 private:
  types::BlockSink& sink_;
};

// Stops a run whose blocks are too large.
struct LargeBlock : std::exception {
  explicit LargeBlock(uint64_t rows) : fitting_rows(rows) {}
  uint64_t fitting_rows;
};

// Whether the engine failed on the input itself.
bool IsReadFailure(const Error& error);
bool ReachedMemoryLimit(const Error& error);

// The engine's complaint about a file, without its scratch path, its code and our SQL.
Error UnreadableFile(const Error& error, const EngineFormat& format, const std::string& label);

}  // namespace partload::format
