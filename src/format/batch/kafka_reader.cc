#include "format/batch/kafka_reader.h"

#include <fmt/core.h>

#include "base/text.h"
#include "format/tally.h"
#include "format/text/parse/reader.h"
#include "format/typed/varint.h"
#include "source/stream/kafka_messages.h"

namespace partload::format {
namespace {

// A message is too short to detect anything from.
TextFormat MessageFormat(const ReadOptions& options) {
  const std::string name = Lower(options.format);
  if (name.empty() || Contains(name, "json")) return {.syntax = TextFormat::Syntax::kJsonLines};
  const bool tabs = name == "tsv" || name == "tabseparated";
  if (!tabs && name != "csv") {
    throw Error(ErrorKind::kUsage,
                "Kafka messages are read as JSONEachRow, CSV or TSV, not " + options.format);
  }
  return {.syntax = options.escape == "none" ? TextFormat::Syntax::kPlain
                    : tabs                   ? TextFormat::Syntax::kEscaped
                                             : TextFormat::Syntax::kQuoted,
          .delimiter = !options.delimiter.empty() ? options.delimiter
                       : tabs                     ? "\t"
                                                  : ",",
          .backslash_quotes = options.escape == "backslash",
          .decimal = options.decimal == "," ? ',' : '.',
          .columns = options.columns};
}

// Turns messages into blocks.
class MessageReader {
 public:
  MessageReader(const ReadContext& context, types::BlockSink& sink)
      : whole_(context.recipe.read.kafka.whole_message),
        sink_(sink),
        tally_(context),
        text_(TargetOf(context.recipe), {.bad_row = [this](const BadRow& row) { Reject(row); }},
              sink),
        slice_{.label = "kafka", .format = MessageFormat(context.recipe.read), .at_start = false} {}

  void Add(const source::KafkaMessage& message) {
    const std::string_view text = message.text;
    if (whole_) {
      PutVarint(strings_, text.size());
      strings_ += text;
      ++whole_rows_;
    } else {
      message_ = &message;
      text_.ReadMessage(text, slice_);
    }
    unreported_bytes_ += text.size() + 1;
    if (unreported_bytes_ >= 4 * kMiB) Flush();
  }

  ReadCounts Finish() {
    Flush();
    tally_.Finish();
    return tally_.counts();
  }

 private:
  void Flush() {
    text_.Flush();
    if (whole_rows_ > 0) {
      std::string block = "\1";
      PutVarint(block, whole_rows_);
      block.append("\7content\6String").append(strings_);
      sink_.Append({{{"content", "String"}}, whole_rows_, block});
    }
    tally_.Add(whole_ ? whole_rows_ : text_.rows() - tally_.counts().rows, unreported_bytes_);
    strings_.clear();
    whole_rows_ = 0;
    unreported_bytes_ = 0;
  }

  void Reject(const BadRow& row) {
    tally_.Reject({slice_.label, RejectsExtension(slice_.format), RejectsPreamble(slice_.format)},
                  row.raw,
                  Error(ErrorKind::kBadInput,
                        fmt::format("{} offset {}: {}", message_->partition.label, message_->offset,
                                    row.reason),
                        row.hint),
                  &slice_);
  }

  const bool whole_;
  types::BlockSink& sink_;
  Tally tally_;
  TextReader text_;
  const TextSlice slice_;
  const source::KafkaMessage* message_ = nullptr;
  std::string strings_;
  uint64_t whole_rows_ = 0;
  uint64_t unreported_bytes_ = 0;
};

}  // namespace

ReadCounts ReadKafkaBatch(const ReadContext& context, const Batch& batch, types::BlockSink& sink) {
  MessageReader reader(context, sink);
  source::ConsumeKafka(batch, context.secrets, context.patience.timeout,
                       [&](const source::KafkaMessage& message) { reader.Add(message); });
  return reader.Finish();
}

}  // namespace partload::format
