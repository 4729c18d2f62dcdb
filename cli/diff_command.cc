#include "cli/diff_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/interrupt.h"
#include "base/text.h"
#include "cli/json_printer.h"
#include "cli/load_command.h"
#include "cli/load_options.h"
#include "cli/render.h"
#include "cli/sql_options.h"
#include "run/diff.h"

namespace partload::cli {
namespace {

constexpr size_t kMostDifferencesListed = 50;

std::string RenderDifferences(const run::Diff& diff, bool all) {
  std::vector<std::vector<std::string>> rows = {
      {"partition", "shard", "server", "the table has", "input rows", "table rows"}};
  size_t unlisted = 0;
  for (const run::Comparison& each : diff.comparisons) {
    if (each.equal && !all) continue;
    if (!all && rows.size() > kMostDifferencesListed) {
      ++unlisted;
      continue;
    }
    const char* verdict = each.equal ? "the same" : "other values";
    if (each.table_rows != each.input_rows)
      verdict = each.table_rows < each.input_rows ? "fewer rows" : "more rows";
    rows.push_back({each.partition_id.empty() ? "(all)" : each.partition_id,
                    each.shard == 0 ? "(all)" : std::to_string(each.shard), each.endpoint, verdict,
                    FormatCount(each.input_rows), FormatCount(each.table_rows)});
  }
  if (rows.size() == 1) return "";
  return RenderTable(rows, 4) +
         (unlisted == 0 ? "" : fmt::format("and {} more; -v lists all\n", FormatCount(unlisted))) +
         "\n";
}

void PrintDiffAsJson(const run::Diff& diff) {
  for (const run::Comparison& each : diff.comparisons) {
    PrintEvent("comparison", {{"partition_id", each.partition_id},
                              {"shard", each.shard},
                              {"endpoint", each.endpoint},
                              {"input_rows", each.input_rows},
                              {"table_rows", each.table_rows},
                              {"equal", each.equal}});
  }
  PrintSummary(
      diff.summary, "equal",
      {{"comparisons", diff.comparisons.size()},
       {"differences", std::ranges::count(diff.comparisons, false, &run::Comparison::equal)},
       {"columns_left_out", diff.columns_left_out}});
}

int RunDiff(const Job& job, const OutputOptions& output) {
  CatchInterrupts();
  const std::unique_ptr<Printer> printer = NewPrinter(output);
  const run::Diff diff = run::DiffInput(job, *printer);
  const job::Summary& summary = diff.summary;
  if (output.json) {
    PrintDiffAsJson(diff);
  } else {
    printer->EndProgress();
    std::string text = RenderDifferences(diff, output.verbose);
    if (!summary.error) {
      text +=
          fmt::format("Equal: in the input's partitions, {} has exactly the input's rows.\n{}\n",
                      summary.table, RenderAccount(summary));
    }
    if (!output.quiet) PrintOutput(text, false);
    if (summary.error) printer->OnSummary(summary);
  }
  return summary.error ? ExitCode(summary) : 0;
}

}  // namespace

Command DiffCommand() {
  const auto state = std::make_shared<Invocation>();
  std::vector<OptionGroup> groups = {ServerGroup(state->job), InputGroup(state->job),
                                     ValueGroup(state->job), ResourceGroup(state->job),
                                     OutputGroup(state->output)};
  std::erase_if(groups[3].options, [](const Option& option) { return option.name == "master"; });
  return {
      .name = "diff",
      .arguments = "[flags] DB.TABLE INPUT...",
      .summary =
          "Check that the input's partitions hold exactly the input's rows, on each shard; exit "
          "7 if not",
      .examples = {"partload diff --host ch1:8123 db.events 'exports/*.csv'"},
      .groups = std::move(groups),
      .run = [state](const std::vector<std::string>& arguments) {
        TakeArguments(state->job, arguments, false);
        return RunDiff(state->job, state->output);
      }};
}

}  // namespace partload::cli
