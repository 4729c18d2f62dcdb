#include "format/query/lake_input.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/file.h"
#include "base/quote.h"
#include "base/shortage.h"
#include "base/start_folder.h"
#include "base/text.h"
#include "format/query/database.h"
#include "source/folder_columns.h"
#include "source/lake/tables.h"
#include "source/net/s3.h"
#include "source/query.h"

namespace partload::format {
namespace {

// Slice::detected. The paths are percent-encoded, since JSON cannot hold all bytes.
struct FileRun {
  std::string first;
  std::string last;
  uint64_t rows = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileRun, first, last, rows)

class LakeInput : public EngineInput {
 public:
  LakeInput(const ReadContext& context, const Input& input, CheckedSelect& select)
      : select_(select), snapshot_(source::SnapshotOf(input)) {
    if (local()) {
      MoveToRootFolder();  // The engine looks for a table only below the current folder.
      place_ = snapshot_.root + "/";
      return;
    }
    source::AwsSettings aws = source::FindAwsSettings(context.secrets);
    source::RenewAwsKeysIfDue(aws);
    place_ = source::WebUrlOf(snapshot_.root + "/", aws);
    // Without keys or NOSIGN, the engine would look for keys by itself.
    if (aws.access_key.empty()) keys_ += ", NOSIGN";
    for (const std::string& key : {aws.access_key, aws.secret_key, aws.session_token}) {
      if (!aws.access_key.empty() && !key.empty()) keys_ += ", " + SqlString(key);
    }
  }

  Read Select(const Slice& slice, bool /*describing*/) override {
    Pin();
    Read read{.selection = {.columns = select_.Describe(Function()), .raw_dates = true},
              .label = slice.input.label};
    if (delta() && slice.detected.empty()) CheckDeltaPartitions();
    std::vector<types::Field> stored = read.selection.columns;
    std::vector<std::string> outputs;
    for (size_t i = 0; i < stored.size(); ++i) {
      types::Field& column = read.selection.columns[i];
      if (column.name == "_path" || column.name == "_size") {
        throw Error(ErrorKind::kCheck,
                    fmt::format("the engine cannot read a {} table that has a column {}",
                                snapshot_.format, column.name));
      }
      outputs.push_back("__lake." + SqlName(column.name));
      const types::Type type = types::ParseType(column.type);
      const auto typed = [&](const std::string& name) {
        return type.nullable() ? fmt::format("Nullable({})", name) : name;
      };
      // The engine refuses a whole file for one far date, unless it is asked for a number. Its
      // Iceberg reader cannot be asked.
      if (type.bare().kind == types::Kind::kDate32 && delta()) stored[i].type = typed("Int32");
      if (type.bare().kind == types::Kind::kDateTime64) {
        column.type = typed(fmt::format("DateTime64({}, 'UTC')", type.bare().scale));
        outputs.back() = fmt::format("toTimeZone({}, 'UTC')", outputs.back());
      }
    }
    const bool has_dates = std::ranges::any_of(read.selection.columns, [](const auto& column) {
      return types::ParseType(column.type).bare().kind == types::Kind::kDate32;
    });
    read.selection.sql = fmt::format("SELECT {} FROM {} AS __lake", Join(outputs, ", "),
                                     Function(has_dates && delta() ? StructureOf(stored) : ""));
    if (slice.detected.empty()) return read;

    const FileRun run = nlohmann::json::parse(slice.detected);
    const std::string first = source::PercentDecode(run.first);
    read.selection.sql += fmt::format(" WHERE _path >= {} AND _path <= {}", SqlString(first),
                                      SqlString(source::PercentDecode(run.last)));
    read.selection.in_order = true;
    read.rows = run.rows;
    if (!first.empty()) {
      read.label += fmt::format(" ({}{})", BaseName(first),
                                run.first == run.last ? "" : " and the files after it");
    }
    return read;
  }

  std::vector<Slice> Cut(const RangeRequest& request) override {
    constexpr uint64_t kFileExpansion = 4;
    constexpr uint64_t kSmallestRunBytes = 8 * kMiB;
    Pin();
    const Slice& done = request.done;
    const FileRun before =
        done.detected.empty() ? FileRun{} : nlohmann::json::parse(done.detected).get<FileRun>();
    const std::vector<std::vector<std::string>> files = TextRows(
        select_.connection(),
        fmt::format("SELECT _path, ifNull(any(_size), 0), count() FROM {} WHERE _path > {} "
                    "GROUP BY _path ORDER BY _path",
                    Function(), SqlString(source::PercentDecode(before.last))));
    if (delta()) CheckDeltaPartitions();
    uint64_t left = 0;
    for (const std::vector<std::string>& file : files) left += std::stoull(file[1]);
    const uint64_t workers =
        std::clamp<uint64_t>(left * kFileExpansion / kSmallestRunBytes, 1, request.workers);
    uint64_t count = (left * kFileExpansion / (request.batch_bytes * workers) + 1) * workers;

    std::vector<Slice> slices;
    size_t next = 0;
    do {
      Slice slice{.input = done.input, .begin = done.end + next};
      FileRun run;
      for (; next < files.size() && (count == 1 || slice.bytes <= left / count); ++next) {
        const uint64_t size = std::stoull(files[next][1]);
        if (count > 1 && !run.last.empty() && slice.bytes + size / 2 > left / count) break;
        run.last = source::PercentEncode(files[next][0], "/=");
        if (run.first.empty()) run.first = run.last;
        run.rows += std::stoull(files[next][2]);
        slice.bytes += size;
      }
      left -= slice.bytes;
      count = std::max<uint64_t>(count - 1, 1);
      slice.end = done.end + next;
      slice.last = next == files.size();
      slice.detected = nlohmann::json(run).dump();
      slices.push_back(std::move(slice));
    } while (next < files.size());
    return slices;
  }

  Error Explain(const Error& error) const override {
    if (error.server_code() == 0) return error;
    Error scrubbed = source::ScrubQueryError(error, "SELECT * FROM " + Function());
    if (scrubbed.kind() == ErrorKind::kTemporary) return scrubbed;
    std::string message = scrubbed.message();
    message.resize(std::min(message.size(), message.find(": While executing")));
    const auto says = [&](std::initializer_list<const char*> signs) {
      return std::ranges::any_of(signs, [&](const char* sign) { return Contains(message, sign); });
    };
    // The keys were good when the snapshot was chosen.
    const bool may_pass = says({"ExpiredToken", "SlowDown", "InternalError", "ServiceUnavailable",
                                "error sending request"});
    const bool lacking = says({"Unsupported", "UNSUPPORTED_METHOD", "NOT_IMPLEMENTED"});
    return {may_pass  ? ErrorKind::kTemporary
            : lacking ? ErrorKind::kCheck
                      : ErrorKind::kBadInput,
            fmt::format("cannot read this {} table: {}", snapshot_.format, message), "",
            error.server_code()};
  }

 private:
  bool delta() const { return snapshot_.format == source::kDelta; }

  bool local() const { return !snapshot_.root.starts_with(source::kS3Scheme); }

  // A partition's value is text in the log. The engine swaps the halves of a decimal of more than
  // 18 digits, and writers do not agree on how to spell bytes.
  void CheckDeltaPartitions() {
    const auto log = [&](const char* pattern, const std::string& format) {
      return fmt::format("{}({}{}, {})", local() ? "file" : "s3",
                         SqlString(place_ + "_delta_log/" + pattern), keys_, format);
    };
    const std::string checkpoint =
        SqlString(TextRows(select_.connection(), "SELECT left(max(_file), 20) FROM " +
                                                     log("*.parquet", "'One', 'dummy UInt8'"))
                      .at(0)
                      .at(0));
    const std::string structure = SqlString(
        "metaData Tuple(schemaString Nullable(String), partitionColumns Array(Nullable(String)))");
    const auto since_checkpoint = [&](const char* pattern, const std::string& format) {
      return fmt::format("SELECT metaData AS m FROM {} WHERE _file >= {}",
                         log(pattern, SqlString(format) + ", " + structure), checkpoint);
    };
    const auto misread = TextRows(
        select_.connection(),
        fmt::format(
            "SELECT JSONExtractString(f, 'name') AS name, JSONExtractString(f, 'type') AS type "
            "FROM ({} UNION ALL {}) ARRAY JOIN JSONExtractArrayRaw(ifNull(m.1, ''), 'fields') AS f "
            "WHERE has(m.2, name) AND match(type, '^(binary|decimal.(19|[23][0-9]),)')",
            since_checkpoint("*.parquet", "Parquet"), since_checkpoint("*.json", "JSONEachRow")));
    if (misread.empty()) return;
    throw Error(
        ErrorKind::kCheck,
        fmt::format("the Delta table is partitioned by {}, a {}, which partload cannot read "
                    "faithfully",
                    misread[0][0], misread[0][1]),
        "export the table with the engine that wrote it, and load the files");
  }

  // A setting of the session also holds for DESCRIBE.
  void Pin() {
    select_.connection().Execute(
        "SET use_hive_partitioning = 0, s3_retry_attempts = 4, s3_ignore_file_doesnt_exist = 0" +
        (delta() ? ", delta_lake_snapshot_version = " + snapshot_.pin : ""));
  }

  std::string Function(const std::string& structure = "") const {
    const std::string arguments = SqlString(place_) + keys_;
    if (!delta()) {
      return fmt::format("{}({}, SETTINGS iceberg_metadata_file_path = {})",
                         local() ? "icebergLocal" : "icebergS3", arguments,
                         SqlString("metadata/" + snapshot_.pin));
    }
    return fmt::format("{}({}, 'Parquet'{})", local() ? "deltaLakeLocal" : "deltaLakeS3", arguments,
                       structure.empty() ? "" : ", " + SqlString(structure));
  }

  CheckedSelect& select_;
  const source::LakeSnapshot snapshot_;
  std::string place_;  // The table's folder, as the engine takes it.
  std::string keys_;   // The arguments that follow a place on S3, each after a comma.
};

}  // namespace

std::unique_ptr<EngineInput> OpenLake(const ReadContext& context, const Input& input,
                                      CheckedSelect& select) {
  return std::make_unique<LakeInput>(context, input, select);
}

}  // namespace partload::format
