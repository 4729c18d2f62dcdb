// The engine is the oracle: the decoder must give its rows, or stop.
#include "format/typed/parquet/decoder.h"

#include <random>

#include "base/text.h"
#include "format/batch/batch_fixture.h"
#include "format/typed/engine_format.h"
#include "format/typed/file_selection.h"
#include "format/typed/framing/parquet.h"
#include "types/block_cutter.h"

namespace partload::format {
namespace {

struct Pair {
  const char* value;  // SQL over `number`, and over `h`, a hash of it.
  const char* column;
};

constexpr Pair kDecodedPairs[] = {
    {"h", "UInt64"},
    {"toUInt32(h)", "Int64"},
    {"toInt8(h)", "Decimal(9, 3)"},
    {"toInt64(h % 200)", "UInt8"},
    {"h % 3 = 0", "Bool"},
    {"CAST(nullIf(h % 3, 2) AS Nullable(Bool))", "Nullable(Bool)"},
    {"toFloat32(h / 7)", "Float64"},
    {"nullIf(h % 5 / 7, 0)", "Nullable(Float64)"},
    {"toDecimal64(toInt32(h), 2)", "Decimal(38, 4)"},
    {"toDecimal128(toInt16(h), 5)", "Int32"},
    {"toDate32('1970-01-01') + h % 9000", "Date"},
    {"toDateTime64(toUInt32(h), 6, 'UTC')", "DateTime"},
    {"toDateTime64(toInt32(h), 3, 'UTC')", "DateTime64(9)"},
    {"repeat(hex(h), h % 11)", "String"},
    {"nullIf(toString(h % 4), '1')", "Nullable(String)"},
    {"toString(h % (1 + number))", "LowCardinality(String)"},
    {"toString(reinterpretAsUUID(MD5(toString(h))))", "UUID"},
};

class ParquetDecoderTest : public BatchFixture {
 protected:
  // Of one row group, in many pages.
  std::string MakeFile(std::span<const Pair> pairs, uint64_t rows, const std::string& settings) {
    recipe_.layout.target.columns.clear();
    std::vector<std::string> values;
    for (const auto& [value, column] : pairs) {
      const std::string name = fmt::format("c{}", values.size());
      recipe_.layout.target.columns.push_back({name, column});
      values.push_back(fmt::format("{} AS {}", value, name));
    }
    return connection_.Query(
        fmt::format("WITH cityHash64(number) AS h SELECT {} FROM numbers({}) SETTINGS "
                    "output_format_parquet_data_page_size = 3000, {}",
                    Join(values, ", "), rows, settings),
        "Parquet");
  }

  void Plan(const std::string& bytes) {
    const File file = source::MakeMemoryFile();
    file.Write(bytes);
    constexpr EngineFormat kFormat{.name = "Parquet"};
    select_.emplace(engine_, TargetOf(recipe_), 1);
    const std::vector<types::Field> described = select_->Describe(FileFunction(file.fd(), kFormat));
    source_ = source::SourceOfFile(File::OpenToRead(PathOfDescriptor(file.fd())));
    selection_ = SelectFile(source_->file()->fd(), kFormat, described, {Origin{}});
    selection_.dictionaries = true;
    projection_ = select_->ProjectionOf(selection_);
    projection_.checked = false;
    footer_.emplace(*source_);
    decoder_ = NewParquetDecoder({footer_->Schema(), described, projection_, false, memory_});
  }

  // The pages are read from `bytes`, which may differ from those that were planned for.
  std::function<std::string_view()> Start(const std::string& bytes) {
    pages_ = source::MakeMemoryFile();
    pages_.Write(bytes);
    const RowGroup& group = footer_->groups().at(0);
    const Piece piece{.rows = group.rows, .metadata = group.encoded, .begin = group.begin};
    EXPECT_TRUE(decoder_->Takes(piece));
    decoder_->Start(piece, pages_, group.begin, {});
    return [this] { return decoder_->Next(); };
  }

  // The rows that have come since the last call.
  std::string TakeRows() {
    const File blocks = std::exchange(blocks_, source::MakeMemoryFile());
    return connection_.Query(
        fmt::format("SELECT * FROM file('{}', Native) SETTINGS max_threads = 1, "
                    "schema_inference_use_cache_for_file = 0",
                    PathOfDescriptor(blocks.fd())),
        "TSVWithNamesAndTypes");
  }

  const ReadMemory memory_;
  std::optional<CheckedSelect> select_;
  std::unique_ptr<source::Source> source_;
  std::optional<ParquetFooter> footer_;
  Selection selection_;
  Projection projection_;
  std::unique_ptr<PieceDecoder> decoder_;
  File pages_;
};

TEST_F(ParquetDecoderTest, GivesTheEnginesRows) {
  for (const char* codec : {"none", "snappy", "zstd", "lz4"}) {
    const std::string bytes =
        MakeFile(kDecodedPairs, 5000,
                 fmt::format("output_format_parquet_compression_method = '{}', "
                             "output_format_parquet_max_dictionary_size = {}",
                             codec, codec[0] == 'z' ? 0 : 1 << 20));
    Plan(bytes);
    ASSERT_NE(decoder_, nullptr);
    select_->RunOn(selection_, projection_, Start(bytes), *this);
    const std::vector<std::string> decoded = Split(Trim(TakeRows()), '\n');
    select_->Run(selection_, *this);
    const std::vector<std::string> engines = Split(Trim(TakeRows()), '\n');
    ASSERT_EQ(decoded.size(), 5002);
    for (size_t i = 0; i < decoded.size(); ++i) ASSERT_EQ(decoded[i], engines.at(i)) << codec;
  }
}

TEST_F(ParquetDecoderTest, StopsAtAValueThatDoesNotFit) {
  for (const Pair& pair : std::initializer_list<Pair>{
           {"toInt64(256)", "UInt8"},
           {"toInt8(-1)", "UInt64"},
           {"toUInt64(9223372036854775808)", "Int64"},
           {"toInt64(100000000000000000)", "Decimal(18, 1)"},
           {"toDecimal64(1.5, 1)", "Int64"},
           {"toDecimal128('18446744073709551616', 0)", "Decimal(18, 0)"},
           {"toDate32('1969-12-31')", "Date"},
           {"toDateTime64(1.5, 3, 'UTC')", "DateTime"},
           {"CAST(NULL AS Nullable(String))", "String"},
       }) {
    const std::string bytes = MakeFile({&pair, 1}, 1, "max_threads = 1");
    Plan(bytes);
    ASSERT_NE(decoder_, nullptr) << pair.value;
    EXPECT_EQ(Start(bytes)(), "") << pair.value;
  }
}

TEST_F(ParquetDecoderTest, LeavesOtherConversionsToTheEngine) {
  for (const Pair& pair : std::initializer_list<Pair>{
           {"[h]", "Array(UInt64)"},
           {"h", "String"},
           {"h", "Float64"},
           {"h / 7", "Float32"},
           {"toInt8(1)", "Enum8('a' = 1)"},
           {"toDate32(1)", "DateTime"},
           {"toDateTime64(0, 3, 'UTC')", "Date"},
       }) {
    Plan(MakeFile({&pair, 1}, 1, "max_threads = 1"));
    EXPECT_EQ(decoder_, nullptr) << pair.value << " as " << pair.column;
  }
}

TEST_F(ParquetDecoderTest, StopsAtAPageWhoseChecksumIsWrong) {
  std::string bytes = MakeFile({kDecodedPairs, 1}, 100,
                               "output_format_parquet_compression_method = 'none', "
                               "output_format_parquet_write_checksums = 1");
  Plan(bytes);
  ASSERT_NE(Start(bytes)(), "");
  bytes[400] ^= 1;
  EXPECT_EQ(Start(bytes)(), "");
}

// The sanitizers watch it too.
TEST_F(ParquetDecoderTest, GivesOnlyWholeBlocksOfDamagedPages) {
  const std::string bytes = MakeFile(kDecodedPairs, 40,
                                     "output_format_parquet_compression_method = 'none', "
                                     "output_format_parquet_write_checksums = 0");
  Plan(bytes);
  std::vector<types::Field> fields;
  fields.reserve(projection_.passages.size());
  for (const Passage& passage : projection_.passages) fields.push_back(passage.to);
  const types::BlockCutter cutter = types::BlockCutter::For(fields).value();
  const RowGroup& group = footer_->groups().at(0);
  std::mt19937 random(1);
  int stops = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = bytes;
    for (int i = 0; i < 2; ++i)
      damaged[group.begin + random() % (group.end - group.begin)] = static_cast<char>(random());
    const std::string_view block = Start(damaged)();
    stops += block.empty() ? 1 : 0;
    if (block.empty()) continue;
    EXPECT_EQ(cutter.Cut(block).at(0).rows, 40);
  }
  EXPECT_GT(stops, 100);
}

}  // namespace
}  // namespace partload::format
