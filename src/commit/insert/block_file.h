// A file of Native blocks, compressed as an HTTP body.
//
// It is the body, then the INSERT's column list, then a fixed-size trailer: the encoding, the
// list's length and a CRC-32 of everything before it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

namespace partload::commit {

enum class Encoding : char { kGzip = 'g', kZstd = 'z' };

class BlockFile {
 public:
  BlockFile(const std::string& path, Encoding encoding, std::string columns);
  ~BlockFile();

  void Append(std::string_view native);
  // Returns the file's size. Does not sync.
  uint64_t Finish();

  class Compressor;

 private:
  void Write(std::string_view bytes);

  File file_;
  const Encoding encoding_;
  const std::string columns_;
  std::unique_ptr<Compressor> compressor_;
  uint32_t crc_ = 0;
};

struct BlockFileContents {
  std::string body;
  std::string content_encoding;
  std::string columns;
};

// Throws kMismatch if the file is missing or damaged.
BlockFileContents ReadBlockFile(const std::string& path);

}  // namespace partload::commit
