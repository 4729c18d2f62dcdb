// Our own readers of Parquet footers and of Arrow's and Avro's framing, on damaged bytes.
#include <gtest/gtest.h>

#include <random>

#include "format/typed/checked_select.h"
#include "format/typed/framing/arrow.h"
#include "format/typed/framing/avro.h"
#include "format/typed/framing/parquet.h"
#include "source/source.h"

namespace partload::format {
namespace {

// The number of rows that the framing declares.
uint64_t Unframe(const std::string& format, const std::string& bytes) {
  File file = source::MakeMemoryFile();
  file.Write(bytes);
  uint64_t rows = 0;
  if (format == "Parquet") {
    const ParquetFooter footer(*source::SourceOfFile(std::move(file)));
    for (const RowGroup& group : footer.groups()) {
      if (group.rows > 0)
        ParquetTrailer(footer.Schema(), group.rows, 1,
                       MoveRowGroup(group, 4, source::MakeMemoryFile()));
      rows += group.rows;
    }
    return rows;
  }
  if (format == "ArrowStream") RelabelArrowDates(file, true);
  source::MemoryStream memory(bytes);
  source::PeekStream input(memory);
  (format == "Avro" ? SplitAvro : SplitArrowStream)(input, [&](const Piece& piece) {
    if (source::CopyStream(*piece.body, file, piece.size) != piece.size) ThrowTruncated("a piece");
    rows += piece.rows;
    return true;
  });
  return rows;
}

TEST(FramingTest, DamageIsBadInputAndNeverACrash) {
  constexpr unsigned kSeed = 11;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937 random(kSeed);
  const TempDir folder;
  const engine::Engine engine({.path = folder.path()});
  for (const std::string format : {"Parquet", "ArrowStream", "Avro"}) {
    const std::string whole = engine.Connect().Query(
        "SELECT number AS n, [toDate32(n)] AS d, toLowCardinality('a') AS s FROM numbers(6) "
        "SETTINGS "
        "max_block_size = 3, output_format_parquet_row_group_size = 3, "
        "output_format_arrow_low_cardinality_as_dictionary = 1",
        format);
    EXPECT_EQ(Unframe(format, whole), 6);
    int refused = 0;
    for (int round = 0; round < 1500; ++round) {
      std::string bytes = whole;
      for (int i = 0; i <= round % 3; ++i)
        bytes[random() % bytes.size()] = static_cast<char>(random());
      try {
        Unframe(format, bytes);
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::kBadInput) << error.message();
        ++refused;
      }
    }
    EXPECT_GT(refused, 50) << format;
  }
}

}  // namespace
}  // namespace partload::format
