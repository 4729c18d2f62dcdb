#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "source/byte_stream.h"
#include "source/source.h"

namespace partload::source {

// A range of a source, decompressed if it starts the input and is compressed.
class DecodedStream {
 public:
  // With `overlap`, a thread of its own fetches and decompresses a few MiB ahead, where that pays.
  // `source` outlives it.
  DecodedStream(const Source& source, uint64_t begin, uint64_t end, bool overlap);
  ~DecodedStream();

  PeekStream& bytes() { return *decoded_; }
  const std::string& compression() const { return compression_; }
  // How far it has come in the stored bytes.
  uint64_t stored_bytes() const { return source_.stored_bytes().value_or(stored_bytes_); }

 private:
  const Source& source_;
  std::atomic<uint64_t> stored_bytes_ = 0;
  std::unique_ptr<ByteStream> counted_;
  PeekStream stored_;
  std::string compression_;
  std::unique_ptr<ByteStream> decompressed_;
  std::unique_ptr<PeekStream> inner_;
  std::unique_ptr<ByteStream> inner_decompressed_;
  std::unique_ptr<ByteStream> ahead_;
  std::unique_ptr<PeekStream> decoded_;
};

}  // namespace partload::source
