#include <fmt/core.h>

#include <map>

#include "base/interrupt.h"
#include "base/text.h"
#include "read/stream/kafka.h"
#include "read/stream/kafka_client.h"
#include "read/tally.h"
#include "read/typed/checked_select.h"
#include "read/typed/varint.h"

namespace partload::read {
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
      : whole_(context.plan.read.kafka.whole_message),
        sink_(sink),
        tally_(context),
        text_(TargetOf(context.plan), {.bad_row = [this](const BadRow& row) { Reject(row); }},
              sink),
        slice_{.label = "kafka", .format = MessageFormat(context.plan.read), .at_start = false} {}

  void Add(const rd_kafka_message_t& message, const Input& partition) {
    if (message.payload == nullptr) return;
    const std::string_view text(static_cast<const char*>(message.payload), message.len);
    if (whole_) {
      PutVarint(strings_, text.size());
      strings_ += text;
      ++whole_rows_;
    } else {
      message_ = &message;
      partition_ = &partition;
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
    tally_.Reject(
        {slice_.label, RejectsExtension(slice_.format), RejectsPreamble(slice_.format)}, row.raw,
        Error(ErrorKind::kBadInput,
              fmt::format("{} offset {}: {}", partition_->label, message_->offset, row.reason),
              row.hint));
  }

  const bool whole_;
  types::BlockSink& sink_;
  Tally tally_;
  TextReader text_;
  const TextSlice slice_;
  const rd_kafka_message_t* message_ = nullptr;
  const Input* partition_ = nullptr;
  std::string strings_;
  uint64_t whole_rows_ = 0;
  uint64_t unreported_bytes_ = 0;
};

// Fetches the slices of a batch side by side. Each keeps its own order.
class SliceConsumer {
 public:
  SliceConsumer(const Secrets& secrets, const Batch& batch)
      : client_(secrets, ""), queue_(rd_kafka_queue_new(client_.get())) {
    client_.ExpectLogin();
    for (const Slice& slice : batch.slices) {
      if (slice.begin == slice.end) continue;
      const std::vector<std::string> names = Split(slice.input.name, '/');
      const std::string& name = names[names.size() - 2];
      if (!topics_.contains(name))
        topics_[name].reset(rd_kafka_topic_new(client_.get(), name.c_str(), nullptr));
      const Key key = {topics_[name].get(), static_cast<int>(ParseUnsigned(names.back()).value())};
      PARTLOAD_CHECK(key.first != nullptr && !open_.contains(key));
      if (rd_kafka_consume_start_queue(key.first, key.second, static_cast<int64_t>(slice.begin),
                                       queue_.get()) != 0) {
        client_.Check(rd_kafka_last_error(), "read " + slice.input.label);
      }
      open_[key] = {&slice, slice.begin};
    }
  }

  ~SliceConsumer() {
    for (const auto& entry : open_) rd_kafka_consume_stop(entry.first.first, entry.first.second);
  }

  void Run(MessageReader& reader, Duration timeout) {
    for (Clock::time_point heard = Clock::now(); !open_.empty();) {
      const KafkaPtr<rd_kafka_message_t, rd_kafka_message_destroy> message(
          rd_kafka_consume_queue(queue_.get(), 200));
      if (message && Take(*message, reader)) {
        heard = {};
        continue;
      }
      ThrowIfInterrupted();
      if (heard == Clock::time_point()) heard = Clock::now();
      if (Since(heard) > timeout) {
        client_.Check(RD_KAFKA_RESP_ERR__TIMED_OUT,
                      "read " + open_.begin()->second.slice->input.label);
      }
    }
  }

 private:
  using Key = std::pair<rd_kafka_topic_t*, int>;
  struct Reading {
    const Slice* slice;
    uint64_t next;
  };

  // Returns whether it got any further. Compaction and transaction markers leave offsets without a
  // message, so a slice ends when anything at or past its end is seen, the partition's end too.
  bool Take(const rd_kafka_message_t& message, MessageReader& reader) {
    const auto found = open_.find({message.rkt, message.partition});
    if (found == open_.end()) return false;
    auto& [slice, next] = found->second;
    const bool at_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
        message.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE) {
      throw Error(ErrorKind::kCheck,
                  fmt::format("{} no longer has offset {}", slice->input.label, next));
    }
    if (!at_end && message.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      client_.Check(message.err, "read " + slice->input.label);
    const auto offset = static_cast<uint64_t>(message.offset);
    if (offset < next || (at_end && offset < slice->end)) return false;
    if (offset < slice->end) reader.Add(message, slice->input);
    next = offset + 1;
    if (next >= slice->end) {
      rd_kafka_consume_stop(found->first.first, found->first.second);
      open_.erase(found);
    }
    return true;
  }

  KafkaClient client_;
  std::map<std::string, KafkaPtr<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
  KafkaPtr<rd_kafka_queue_t, rd_kafka_queue_destroy> queue_;
  std::map<Key, Reading> open_;
};

}  // namespace

ReadCounts ReadKafkaBatch(const ReadContext& context, const Batch& batch, types::BlockSink& sink) {
  MessageReader reader(context, sink);
  SliceConsumer(context.secrets, batch).Run(reader, context.plan.patience.timeout);
  return reader.Finish();
}

}  // namespace partload::read
