#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "base/process.h"
#include "base/text.h"
#include "cli/json_line.h"
#include "cli/output.h"
#include "cli/render.h"

namespace partload::cli {
namespace {

constexpr Duration kFirstDraw(500);
constexpr Duration kRedraw(150);
constexpr Duration kPlainInterval = std::chrono::seconds(30);

// A reader that has gone, as `head` does, is no reason to fail a load.
void Emit(std::FILE* stream, const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

bool IsTerminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && GetEnv("TERM") != "dumb";
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

class TextPrinter : public Printer {
 public:
  explicit TextPrinter(OutputOptions options) : options_(std::move(options)) {
    if (options_.progress != "auto") return;
    options_.progress = IsTerminal(stderr) ? "tty" : "plain";
    if (options_.quiet) options_.progress = "off";
  }

  void OnChecks(const std::vector<Check>& checks) override {
    failed_ += std::ranges::count(checks, Check::Level::kFail, &Check::level);
    warned_ += std::ranges::count(checks, Check::Level::kWarn, &Check::level);
    const bool all = options_.dry_run || options_.verbose || failed_ > 0;
    std::FILE* stream = options_.dry_run ? stdout : stderr;
    for (const Check& check : checks) {
      if (all || check.level != Check::Level::kOk)
        Say(stream, RenderCheck(check, UsesColor(stream)));
    }
  }

  void OnPlan(const Plan& plan, const job::Outline& outline) override {
    if (options_.dry_run) Say(stdout, RenderOutline(plan, outline));
    if (outline.resumed) OnNote("resuming job " + outline.job_id);
  }

  void OnProgress(const job::Progress& progress) override {
    if (options_.progress == "tty" && Since(start_) >= kFirstDraw && Since(shown_) >= kRedraw) {
      shown_ = SteadyClock::now();
      std::string block;
      for (const std::string& line : RenderProgress(progress, Since(start_))) {
        // A line that wrapped would not be erased.
        block += line.substr(0, TerminalWidth() - 1) + "\n";
      }
      Emit(stderr, Eraser() + block);
      block_ = block;
    } else if (options_.progress == "plain" && Since(shown_) >= kPlainInterval) {
      shown_ = SteadyClock::now();
      std::vector<std::string> words =
          Split(Join(RenderProgress(progress, Since(start_)), "; "), ' ');
      std::erase(words, "");
      Emit(stderr, FormatTime(std::time(nullptr)) + " " + Join(words, " ") + "\n");
    }
  }

  void OnNote(const std::string& message) override {
    if (!options_.quiet) Say(stderr, RenderLabelled("note", message, nullptr));
  }

  void OnWarning(const std::string& message) override {
    Say(stderr, RenderLabelled("warning", message, UsesColor(stderr) ? kYellow : nullptr));
  }

  void EndProgress() override {
    Emit(stderr, Eraser());
    block_.clear();
  }

  void OnSummary(const job::Summary& summary) override {
    EndProgress();
    if (summary.dry_run && !summary.error && !summary.creation.empty()) {
      Emit(stdout, summary.creation);
      return OnNote("nothing was changed; the other checks need the table");
    }
    if (!options_.quiet && !summary.already_loaded) {
      if (!summary.replacements.empty()) {
        const std::string table = RenderReplacements(summary);
        Emit(stdout, summary.dry_run ? "\nWould replace:\n" + table : table + "\n");
      }
      if (summary.rows_attached > 0) Emit(stdout, RenderShards(summary) + "\n");
      if (summary.rows.fed > 0) Emit(stdout, RenderFedTables(summary) + "\n");
    }
    if ((failed_ > 0 && summary.error->kind() == ErrorKind::kCheck) ||
        (summary.dry_run && !summary.error)) {
      Emit(summary.dry_run ? stdout : stderr,
           fmt::format("\n{} failed, {}. {}\n", failed_, FormatCount(warned_, "warning"),
                       summary.rows_attached == 0 ? "Nothing was changed."
                                                  : "Stopped; " + summary.state + "."));
    } else if (summary.error) {
      ShowError(summary);
    } else if (!options_.quiet) {
      Emit(stdout, RenderOutcome(summary));
      if (options_.verbose) ShowTimes(summary.times);
    }
  }

 private:
  bool UsesColor(std::FILE* stream) const {
    return options_.color == "always" ||
           (options_.color == "auto" && IsTerminal(stream) && GetEnv("NO_COLOR").empty());
  }

  std::string Eraser() const {
    return block_.empty() ? "" : fmt::format("\r\033[{}A\033[J", std::ranges::count(block_, '\n'));
  }

  // Above the progress block.
  void Say(std::FILE* stream, const std::string& text) {
    Emit(stderr, Eraser());
    Emit(stream, text);
    Emit(stderr, block_);
  }

  void ShowError(const job::Summary& summary) const {
    std::string text =
        RenderLabelled("error", summary.error->message(), UsesColor(stderr) ? kRed : nullptr);
    if (!summary.state.empty()) text += RenderLabelled("state", summary.state, nullptr);
    if (const std::string advice = Advice(summary); !advice.empty()) {
      text += RenderLabelled("next", advice, nullptr);
    }
    Emit(stderr, text);
  }

  static void ShowTimes(const job::StageTimes& times) {
    Emit(stdout,
         fmt::format("Summed across workers: read {}, build {}, ship {}. Wall clock: commit {}.\n",
                     FormatDuration(times.read), FormatDuration(times.build),
                     FormatDuration(times.ship), FormatDuration(times.commit)));
  }

  OutputOptions options_;
  const SteadyClock::time_point start_ = SteadyClock::now();
  SteadyClock::time_point shown_ = start_;
  std::string block_;  // The progress lines now on the terminal.
  int64_t failed_ = 0;
  int64_t warned_ = 0;
};

}  // namespace

std::unique_ptr<Printer> NewTextPrinter(const OutputOptions& options) {
  return std::make_unique<TextPrinter>(options);
}

}  // namespace partload::cli
