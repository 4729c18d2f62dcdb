#include "cli/schema_command.h"

#include <algorithm>
#include <cctype>

#include "base/interrupt.h"
#include "cli/load_command.h"
#include "cli/load_options.h"
#include "cli/sql_options.h"
#include "job/preparation.h"
#include "precheck/usage.h"
#include "source/inputs.h"
#include "source/stream/kafka.h"
#include "survey/process.h"
#include "worker/work_dir.h"

namespace partload::cli {
namespace {

// "orders" for in/orders.csv.gz, orders/ and orders-*.csv.
std::string TableNameFor(const std::string& argument) {
  std::string name = source::PublicArgument(argument);
  name.resize(std::min(name.size(), name.find_first_of("*?{[")));
  name.resize(name.find_last_not_of("/-_.") + 1);
  name.erase(0, name.rfind('/') + 1);
  name.resize(std::min(name.size(), name.find('.')));
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; }, '_');
  return name.empty() ? "data" : name;
}

int PrintSchema(Invocation& state, const std::vector<std::string>& arguments) {
  Job& job = state.job;
  job.inputs = arguments;
  if (arguments.empty() && job.secrets.query.empty()) {
    throw Error(ErrorKind::kUsage, "name the input",
                "write it as: partload schema INPUT..., with - for standard input");
  }
  if (job.table.empty()) job.table = TableNameFor(arguments.empty() ? "" : arguments[0]);
  job.create.enabled = true;
  precheck::CheckUsage(job);
  CatchInterrupts();
  const std::unique_ptr<Printer> printer = NewPrinter(state.output);
  job::Reporter reporter(*printer);
  std::vector<Input> inputs;
  if (std::ranges::none_of(arguments, source::IsKafka))
    inputs = source::ListInputs(job.inputs, job.read, job.secrets, job.patience);
  const std::string sql =
      job::Preparation(job, reporter, worker::WorkDir(job.temp_dir).path()).ShowTable(inputs);
  PrintOutput(sql, state.output.json);
  return 0;
}

OptionGroup Only(OptionGroup group, const std::vector<std::string>& names) {
  std::erase_if(group.options,
                [&](const Option& option) { return std::ranges::count(names, option.name) == 0; });
  return group;
}

}  // namespace

Command SchemaCommand() {
  const auto state = std::make_shared<Invocation>();
  OptionGroup table = CreateGroup(state->job);
  table.title = "The table";
  table.options[0] = {"table", "DB.TABLE", "Its name (default: that of the first input)",
                      [&job = state->job](const std::string& name) { SetTable(job, name); }};
  return {.name = "schema",
          .arguments = "[flags] INPUT...",
          .summary = "Print a CREATE TABLE that holds every value of the input",
          .examples = {"partload schema orders.csv"},
          .groups = {std::move(table), InputGroup(state->job),
                     Only(ValueGroup(state->job), {"compute", "where"}),
                     Only(ResourceGroup(state->job), {"threads", "temp-dir"}),
                     Only(OutputGroup(state->output), {"json", "quiet"})},
          .run = [state](const std::vector<std::string>& arguments) {
            return PrintSchema(*state, arguments);
          }};
}

Command SurveyCommand() {
  return {.name = "survey",
          .run =
              [](const std::vector<std::string>& /*arguments*/) {
                survey::ServeSurvey();
                return 0;
              },
          .raw = true,
          .hidden = true};
}

}  // namespace partload::cli
