// The seam for file formats. To add one, write a class that derives from Format, and add a line to
// the list in formats.cc. batch/contract_test.cc then tests it like the others.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "format/files/detected.h"
#include "format/files/readers.h"
#include "format/target.h"
#include "model/batch.h"
#include "source/decoded_stream.h"
#include "source/source.h"

namespace partload::format {

// Cuts one splittable input.
class Splitter {
 public:
  virtual ~Splitter() = default;
  virtual uint64_t decoded_bytes_left() const = 0;
  // The next slice: whole rows, as near to `decoded_bytes` as they go, and never none. kToTheEnd
  // takes the rest without reading it.
  virtual Slice Next(uint64_t decoded_bytes) = 0;
};

// A slice whose input is open.
class OpenSlice {
 public:
  // The arguments outlive it. `overlap` is DecodedStream's.
  OpenSlice(const Slice& slice, const source::Source& source, bool overlap)
      : slice_(slice), source_(source), overlap_(overlap) {}

  const Slice& slice() const { return slice_; }
  const source::Source& source() const { return source_; }
  // The decompressed bytes, if the slice's `begin` and `end` count bytes.
  source::DecodedStream& stream();

 private:
  const Slice& slice_;
  const source::Source& source_;
  bool overlap_;
  std::optional<source::DecodedStream> stream_;
};

// It has no state, so any thread may use it.
class Format {
 public:
  // How far Recognizes() can be trusted against --format and the file's extension.
  enum class Magic {
    kNone,  // It may miss a file, so the format's name is believed.
    kWeak,  // Text could start like that, so the name of a text format is believed.
    kSure,
  };

  struct Traits {
    std::string_view name;  // Stored in journals. Empty for text, whose Detected says the rest.
    std::vector<std::string_view> option_names;  // For --format. They are ClickHouse's.
    std::string_view family;  // The names of formats that share one stand for each other.
    std::string_view extension;
    Magic magic = Magic::kWeak;
    bool never_empty = false;        // Even a file without rows has some bytes.
    uint64_t expansion = 1;          // About how much larger the rows are than the file.
    bool suits_threads = false;      // One worker's threads read it as fast as several workers.
    bool joins_small_files = false;  // One reader is quicker for many of them than one for each.
  };

  struct Extent {
    uint64_t decoded_bytes = 0;  // An estimate.
    bool splittable = false;
  };

  explicit Format(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Format() = default;

  const Traits& traits() const { return traits_; }
  // Whether `option`, a --format, means this one.
  virtual bool IsCalled(std::string_view option) const;
  // Whether a file that starts with these bytes, up to 1 KiB of them, is in this format.
  virtual bool Recognizes(std::string_view start) const = 0;
  // Notes in `detected` what else a reader must know. Consumes nothing of `bytes`, which has some.
  virtual void Inspect(source::PeekStream& /*bytes*/, const Input& /*input*/,
                       const Target& /*target*/, Detected& /*detected*/) const {}

  // For an input that is seekable, and not compressed as a whole. It may add to `detected`. Neither
  // this nor Split() may use the engine, which the coordinator does not start.
  virtual Extent Measure(const source::Source& source, Detected& detected) const;
  // Only for an input that Measure() found splittable. `begin` is 0, or the `end` of a slice.
  virtual std::unique_ptr<Splitter> Split(const Input& input, const Detected& detected,
                                          uint64_t begin,
                                          std::unique_ptr<source::Source> source) const;

  // Hands the slice's rows to one of `readers`. Throws kBadInput if the input is damaged.
  virtual void Read(OpenSlice& slice, const Detected& detected, Readers& readers) const = 0;

 private:
  Traits traits_;
};

// Whether it has bytes that text does not. A header may start with the letters of a magic number.
bool HasControlBytes(std::string_view bytes);

}  // namespace partload::format
