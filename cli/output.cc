#include "cli/output.h"

#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "base/interrupt.h"
#include "cli/json_line.h"

namespace partload::cli {

std::unique_ptr<Printer> NewPrinter(const OutputOptions& options) {
  return options.json ? NewJsonPrinter(options) : NewTextPrinter(options);
}

OptionGroup OutputGroup(OutputOptions& options) {
  return {"Output",
          {{"json", "", "Print one JSON object a line, ending with a summary",
            [&](const std::string&) { options.json = true; }},
           {"progress",
            "STYLE",
            "How to show progress",
            [&](const std::string& value) { options.progress = value; },
            0,
            {"auto", "tty", "plain", "off"}},
           {"color",
            "WHEN",
            "When to use colour; auto heeds $NO_COLOR",
            [&](const std::string& value) { options.color = value; },
            0,
            {"auto", "always", "never"}},
           {"quiet", "", "Print only warnings and errors",
            [&](const std::string&) { options.quiet = true; }, 'q'},
           {"verbose", "", "Also print every check, and the time that each stage took",
            [&](const std::string&) { options.verbose = true; }, 'v'}}};
}

Option JsonOption(const std::shared_ptr<bool>& json) {
  return {"json", "", "Print one JSON object", [json](const std::string&) { *json = true; }};
}

void PrintOutput(std::string_view text, bool json) {
  // A reader that stops early, such as head, should end us quietly.
  std::signal(SIGPIPE, SIG_DFL);
  sigset_t pipe;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  pthread_sigmask(SIG_UNBLOCK, &pipe, nullptr);
  if (json) return PrintSuccess("done", {{"output", text}});
  File(dup(STDOUT_FILENO), "standard output").Write(text);
}

int RunAndReport(const OutputOptions& options,
                 const std::function<job::Summary(job::Observer&)>& work) {
  CatchInterrupts();
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails, and can be reported.
  const std::unique_ptr<Printer> printer = NewPrinter(options);
  const job::Summary summary = work(*printer);
  printer->OnSummary(summary);
  return ExitCode(summary);
}

int ReportFailure(const Error& error, bool json) {
  const job::Summary summary{.error = error};
  NewPrinter({.json = json})->OnSummary(summary);
  return ExitCode(summary);
}

int ExitCode(const job::Summary& summary) {
  if (!summary.error) return summary.rows.rejected > 0 && !summary.already_loaded ? 3 : 0;
  switch (summary.error->kind()) {
    case ErrorKind::kUsage:
      return 2;
    case ErrorKind::kCheck:
      return 4;
    case ErrorKind::kTemporary:
      return 5;
    case ErrorKind::kBadInput:
      return 6;
    case ErrorKind::kMismatch:
    case ErrorKind::kOutcomeUnknown:
      return 7;
    case ErrorKind::kLocked:
      return 11;
    case ErrorKind::kInterrupted:
      return 128 + (InterruptSignal() == 0 ? SIGINT : InterruptSignal());
    case ErrorKind::kOther:
      break;
  }
  return 1;
}

std::string Advice(const job::Summary& summary) {
  const Error& error = *summary.error;
  const bool may_pass =
      error.kind() == ErrorKind::kTemporary || error.kind() == ErrorKind::kInterrupted;
  if (may_pass && !summary.job_id.empty()) {
    return (error.hint().empty() ? "" : error.hint() + "\n") +
           "to go on, run the same command again, or `partload resume " + summary.job_id + "`";
  }
  if (!error.hint().empty() || summary.state.empty()) return error.hint();
  if (error.kind() == ErrorKind::kBadInput)
    return "mend the input, then run the same command again";
  if (error.kind() == ErrorKind::kUsage) return "";
  return may_pass ? "run the same command again"
                  : "remove the cause, then run the same command again";
}

}  // namespace partload::cli
