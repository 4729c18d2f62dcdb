// Shows a job's events as text or as JSON. Results go to stdout; the rest of the text, to stderr.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cli/command.h"
#include "job/events.h"

namespace partload::cli {

struct OutputOptions {
  bool json = false;
  std::string progress = "auto";
  std::string color = "auto";
  bool quiet = false;
  bool verbose = false;
  bool dry_run = false;
};

OptionGroup OutputGroup(OutputOptions& options);

// For a command whose result is one text. With --json, that is the `output` of a summary.
Option JsonOption(const std::shared_ptr<bool>& json);
void PrintOutput(std::string_view text, bool json);

class Printer : public job::Observer {
 public:
  virtual void OnSummary(const job::Summary& summary) = 0;
  // Takes the progress off the terminal, before a result that is not a summary.
  virtual void EndProgress() {}
};

std::unique_ptr<Printer> NewPrinter(const OutputOptions& options);  // One of the two below.
std::unique_ptr<Printer> NewTextPrinter(const OutputOptions& options);
std::unique_ptr<Printer> NewJsonPrinter(const OutputOptions& options);

// Catches signals, runs `work`, prints its summary, and returns the exit code.
int RunAndReport(const OutputOptions& options,
                 const std::function<job::Summary(job::Observer&)>& work);

// For a failure outside RunAndReport(). With `json` it is a summary, as every last line is.
int ReportFailure(const Error& error, bool json);

int ExitCode(const job::Summary& summary);

// What to type next, after a failure.
std::string Advice(const job::Summary& summary);

}  // namespace partload::cli
