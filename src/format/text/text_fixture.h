// For tests: reads text, and has the engine say what is in the blocks.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <optional>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "engine/engine.h"
#include "format/target.h"
#include "format/text/detect/detect.h"
#include "format/text/parse/reader.h"
#include "format/text/text_format.h"
#include "source/byte_stream.h"
#include "source/folder_columns.h"

namespace partload::format {

class TextFixture : public testing::Test, private types::BlockSink {
 protected:
  static void SetUpTestSuite() {
    folder_.emplace();
    engine_.emplace(engine::EngineOptions{.path = folder_->path()});
    connection_.emplace(engine_->Connect());
  }
  static void TearDownTestSuite() {
    connection_.reset();
    engine_.reset();
    folder_.reset();
  }

  static std::string Query(const std::string& sql, const char* format = "Values") {
    return connection_->Query(sql, format);
  }

  // The table function that reads `bytes`.
  static std::string TableOf(std::string_view bytes, const std::string& format,
                             const std::string& structure = "auto") {
    const std::string path = fmt::format("{}/{}", folder_->path(), ++files_);
    WriteFile(path, bytes);
    return fmt::format("file({}, {}, {})", SqlString(path), format, SqlString(structure));
  }

  // `structure` is like "a Int8, b String DEFAULT 'x'".
  Target TargetFor(const std::string& structure) const {
    Target target{.time_zone = time_zone_, .options = options_};
    for (const std::string& text : SplitSqlList(structure)) {
      const size_t space = text.find(' ');
      ColumnDef column{text.substr(0, space), text.substr(space + 1)};
      for (const std::string kind : {"DEFAULT", "MATERIALIZED"}) {
        const size_t at = column.type.find(" " + kind);
        if (at != std::string::npos) column = {column.name, column.type.substr(0, at), kind, "1"};
      }
      target.columns.push_back(column);
    }
    return target;
  }

  // Detects and reads, into `native_`.
  void Read(const std::string& structure, std::string_view text) {
    const Target target = TargetFor(structure);
    source::MemoryStream memory(text);
    source::PeekStream input(memory);
    format_ = ParseTextFormat(SerializeTextFormat(DetectText(input, "in", target, constants_)));
    TextReader reader(target, reader_options_, sink());
    reader.Read(input, {.label = "in", .format = format_, .constants = constants_});
    reader.Flush();
  }

  // The rows as SQL writes them, masks included; or the error and its hint.
  std::string Load(const std::string& structure, std::string_view text) {
    try {
      Read(structure, text);
    } catch (const Error& error) {
      return error.message() + " | " + error.hint();
    }
    return Rows();
  }

  std::string Rows() const {
    return native_.empty() ? "" : Query("SELECT * FROM " + TableOf(native_, "Native"));
  }

  types::BlockSink& sink() {
    native_.clear();
    blocks_ = 0;
    return *this;
  }

  ReadOptions options_;
  TextReaderOptions reader_options_;
  source::Constants constants_;
  std::string time_zone_ = "UTC";
  TextFormat format_;
  std::string native_;
  int blocks_ = 0;

 private:
  void Append(const types::Block& block) override {
    native_ += block.native;
    ++blocks_;
  }

  static inline std::optional<TempDir> folder_;
  static inline std::optional<engine::Engine> engine_;
  static inline std::optional<engine::Connection> connection_;
  static inline int files_ = 0;
};

}  // namespace partload::format
