#include "job/preparation.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/interrupt.h"
#include "base/text.h"
#include "cluster/create.h"
#include "source/folder_columns.h"
#include "source/inputs.h"
#include "source/stream/kafka.h"
#include "source/stream/kafka_messages.h"
#include "survey/process.h"
#include "transform/transform.h"
#include "worker/resources.h"

namespace partload::job {
namespace {

constexpr const char* kUnorderedCost =
    "without --order-by the table is unordered: every query reads all of it, and it compresses "
    "less well. The order cannot be changed later, so name the columns that queries filter by";

bool ReadsKafka(const Job& job) { return std::ranges::any_of(job.inputs, source::IsKafka); }

bool FollowsStandardInput(const Job& job) {
  return job.stream.follow && std::ranges::any_of(job.inputs, source::IsStandardInput);
}

bool FollowsFiles(const Job& job) {
  return job.stream.follow && !ReadsKafka(job) && !FollowsStandardInput(job);
}

}  // namespace

survey::Result Preparation::Survey(survey::Request request) {
  constexpr uint64_t kNoticeableBytes = 256 * kMiB;
  uint64_t bytes = 0;
  for (const Input& input : request.inputs) bytes += input.size;
  if (bytes >= kNoticeableBytes)
    reporter_.Note(fmt::format("reading {} to find the columns' types", FormatSize(bytes)));
  request.read = job_.read;
  request.read.transforms.clear();
  request.stream = job_.stream.follow || ReadsKafka(job_);
  if (ReadsKafka(job_) && job_.read.format.empty()) request.read.format = "JSONEachRow";
  if (ReadsKafka(job_)) request.read.header = "no";
  const worker::WorkerShares shares = worker::ShareMachine(job_, 1);
  request.threads = shares.share.threads;
  request.patience = job_.patience;
  request.work_dir = work_dir_;
  survey::Result result = survey::RunSurvey(std::move(request), job_.secrets, pipes_);
  for (const std::string& note : result.notes) reporter_.Note(note);
  surveyed_ = !result.empty;
  job_.read.input_columns = result.input_columns;
  if (job_.read.has_expressions() && !result.columns.empty()) job_.read.columns = result.columns;
  return result;
}

// The messages go into a file, a line each.
std::vector<Input> Preparation::SampleOfKafka() {
  constexpr uint64_t kMessages = 10'000;
  constexpr uint64_t kMostBytes = 64 * kMiB;
  source::KafkaTopics topics(job_.inputs[0], job_.read.kafka, job_.secrets, job_.patience.timeout);
  const std::vector<source::KafkaPartition> partitions = topics.Partitions();
  Batch latest;
  for (const source::KafkaPartition& partition : partitions) {
    const uint64_t count =
        std::min(partition.end - partition.first, kMessages / partitions.size() + 1);
    if (count > 0) latest.slices.push_back({partition.input, partition.end - count, partition.end});
  }
  if (latest.slices.empty()) return {};
  std::string text;
  uint64_t count = 0;
  source::ConsumeKafka(latest, job_.secrets, job_.patience.timeout,
                       [&](const source::KafkaMessage& message) {
                         if (text.size() > kMostBytes) return;
                         text += message.text;
                         if (!text.ends_with('\n')) text += '\n';
                         ++count;
                       });
  const std::string path = work_dir_ + "/messages";
  WriteFile(path, text);
  reporter_.Note("the types are from the latest " + FormatCount(count, "message"));
  return {source::StatLocal(path, "Kafka").value()};
}

// Waits for a row, and takes what else has come by then.
std::vector<Input> Preparation::SampleOfStandardInput() {
  constexpr size_t kEnoughBytes = kMiB;
  constexpr size_t kMostBytes = 64 * kMiB;
  std::string& text = start_of_stream_;
  std::array<char, 64 * kKiB> buffer;
  bool ended = false;
  for (ptrdiff_t lines = 0; !ended && text.size() < kMostBytes;) {
    ThrowIfInterrupted();
    const bool has_row = lines > (text.starts_with('{') ? 0 : 1);
    pollfd ready{.fd = STDIN_FILENO, .events = POLLIN};
    const bool more = poll(&ready, 1, has_row ? 0 : 100) > 0;
    if (has_row && (!more || text.size() >= kEnoughBytes)) break;
    const ssize_t count = more ? ::read(STDIN_FILENO, buffer.data(), buffer.size()) : -1;
    if (count < 0 && (!more || errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) throw SystemError("cannot read standard input");
    text.append(buffer.data(), count);
    lines += std::count(buffer.begin(), buffer.begin() + count, '\n');
    ended = count == 0;
  }
  const std::string path = work_dir_ + "/first-lines";
  const std::string lines = ended ? text : text.substr(0, text.rfind('\n') + 1);
  WriteFile(path, lines);
  reporter_.Note("the types are from the first " +
                 FormatCount(std::ranges::count(lines, '\n'), "line"));
  return {source::StatLocal(path, "standard input").value()};
}

std::vector<Input> Preparation::InputsToSurvey(const std::vector<Input>& inputs) {
  if (ReadsKafka(job_)) return SampleOfKafka();
  return FollowsStandardInput(job_) ? SampleOfStandardInput() : inputs;
}

std::vector<ColumnDef> Preparation::ColumnsOfTable(const std::vector<Input>& inputs) {
  const ReadOptions& read = job_.read;
  if (read.schema.empty() && read.transforms.empty()) return SurveyedColumns(inputs);
  if (read.has_expressions()) {
    throw Error(
        ErrorKind::kUsage,
        "no table can be made for --compute or --where with a job file's schema or transforms",
        "create the table first");
  }
  const std::vector<ColumnDef> source =
      read.schema.empty() ? SurveyedColumns(inputs) : DeclaredColumns(inputs);
  std::vector<ColumnDef> columns;
  for (const transform::Output& output : transform::CheckTransforms(source, read.transforms))
    columns.push_back({output.name, output.type});
  return columns;
}

std::vector<ColumnDef> Preparation::DeclaredColumns(const std::vector<Input>& inputs) {
  std::vector<ColumnDef> columns = job_.read.schema;
  for (const Input& input :
       FollowsFiles(job_) ? source::ListInputs(job_.inputs, job_.read, job_.secrets, job_.patience)
                          : inputs) {
    for (const auto& folder : source::FolderColumns(input, job_.read)) {
      if (std::ranges::count(columns, folder.first, &ColumnDef::name) == 0)
        columns.push_back({folder.first, "Nullable(String)"});
    }
  }
  return columns;
}

std::vector<ColumnDef> Preparation::SurveyedColumns(const std::vector<Input>& inputs) {
  survey::Request request{.inputs = InputsToSurvey(inputs), .for_table = true};
  if (FollowsFiles(job_))
    request.inputs = source::ListInputs(job_.inputs, job_.read, job_.secrets, job_.patience);
  survey::Result result = Survey(std::move(request));
  if (result.empty) {
    throw Error(ErrorKind::kBadInput, "the input is empty, so it has no columns to make a table of",
                "give an input that has rows");
  }
  return std::move(result.table);
}

std::string Preparation::ShowTable(const std::vector<Input>& inputs) {
  const cluster::NewTable table{job_.database, job_.table, ColumnsOfTable(inputs), job_.create};
  if (job_.create.order_by.empty()) reporter_.Note(kUnorderedCost);
  return cluster::ShowCreation(table);
}

std::string Preparation::CreateTable(const std::vector<Input>& inputs) {
  const cluster::Servers servers(job_.server, job_.secrets.password, job_.patience.timeout);
  const cluster::TableLookup lookup = cluster::LookUpTable(servers, job_.database, job_.table);
  if (lookup.exists) return "";
  job_.database = lookup.database;
  const cluster::NewTable table{job_.database, job_.table, ColumnsOfTable(inputs), job_.create};
  std::string statements;
  Retry({.retries = job_.patience.retries}, "creating the table", reporter_.warner(),
        [&] { statements = cluster::CreateTable(servers, table, job_.dry_run); });
  if (!job_.dry_run) reporter_.Note("created the table:\n" + std::string(Trim(statements)));
  if (job_.create.order_by.empty()) reporter_.Warn(kUnorderedCost);
  return statements;
}

bool Preparation::LearnInputColumns(const std::vector<Input>& inputs, Recipe& recipe) {
  if (!job_.read.has_expressions() || surveyed_) return false;
  const survey::Request request{.inputs = InputsToSurvey(inputs),
                                .table = recipe.layout.target.columns};
  if (request.inputs.empty()) return false;
  Survey(request);
  recipe.read.input_columns = job_.read.input_columns;
  recipe.read.columns = job_.read.columns;
  return true;
}

}  // namespace partload::job
