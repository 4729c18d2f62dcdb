// Reads the inputs whose values already have types, through the engine: Parquet, ORC, Arrow, Avro,
// Native, and queries.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/context.h"
#include "format/tally.h"
#include "format/typed/bundle.h"
#include "format/typed/checked_select.h"
#include "source/decoded_stream.h"
#include "source/source.h"

namespace partload::format {

// An error to pass on as it is: it names its input already, which need not be the one that is
// being added, or it concerns none.
class FinalError : public Error {
 public:
  explicit FinalError(const Error& error) : Error(error) {}
};

// Small inputs are held back and read together, so slices must outlive the next Flush().
class TypedReader {
 public:
  TypedReader(const ReadContext& context, Tally& tally, types::BlockSink& sink);

  // Whether small inputs of this format are read together.
  static bool Joins(const std::string& format);

  void ReadRowGroups(const Slice& slice, const source::Source& source);
  // All of an input. `stream` stands at its start.
  void ReadFile(const Slice& slice, const std::string& format, const source::Source& source,
                source::DecodedStream& stream);
  void ReadQuery(const Slice& slice);
  void Flush();

  // From now on, the first input's columns are put in `columns`, and it counts as one row.
  void OnlyDescribe(std::vector<types::Field>& columns) { columns_wanted_ = &columns; }

 private:
  Origin OriginOf(const Slice& slice) const;
  void AddRowGroups(const Slice& slice, const source::Source& source, uint64_t begin, uint64_t end);
  bool AddPiece(const std::string& format, const Piece& piece, Origin& origin);
  void ReadWholeFile(const Slice& slice, const std::string& format, const source::Source& source);
  const Origin& FindDamage(const Bundle& bundle, const std::vector<types::Field>& described);
  // Reads the open file `fd` in blocks that fit the memory. Returns the number of rows.
  uint64_t RunFile(int fd, const std::string& format, const std::vector<types::Field>& described,
                   const std::vector<Origin>& origins, bool small_pieces);
  // `done` is how many of the origins' rows come before the selection's, and grows with each block.
  void Run(Selection selection, const std::vector<Origin>& origins, uint64_t& done);

  const ReadContext& context_;
  Tally& tally_;
  types::BlockSink& sink_;
  CheckedSelect select_;

  std::optional<Bundle> bundle_;
  uint64_t held_bytes_ = 0;  // Stored bytes that are read once the bundle is.

  std::string described_schema_;
  std::vector<types::Field> described_;
  std::vector<types::Field>* columns_wanted_ = nullptr;
};

}  // namespace partload::format
