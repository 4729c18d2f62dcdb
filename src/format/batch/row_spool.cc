#include "format/batch/row_spool.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.h"
#include "base/text.h"
#include "format/batch/detect.h"
#include "source/source.h"

namespace partload::format {
namespace {

constexpr size_t kSpoolBytes = 64 * kMiB;
constexpr size_t kSpoolRead = 256 * kKiB;
constexpr const char* kSpoolLabel = "standard input";

}  // namespace

bool RowSpool::full() const { return held_.size() >= kSpoolBytes; }

bool RowSpool::Gather(Duration wait) {
  pollfd ready = {.fd = fd_, .events = POLLIN};
  if (ended_ || full() || poll(&ready, 1, static_cast<int>(wait.count())) <= 0) return false;
  char bytes[kSpoolRead];
  const ssize_t count = ::read(fd_, bytes, sizeof bytes);
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return false;
  if (count < 0) throw SystemError("cannot read standard input");
  held_.append(bytes, count);
  ended_ = count == 0;
  return count > 0;
}

// A line may end inside a quoted field or an object, so the cutter decides. One more byte is put
// behind the lines: the run that holds it is the unfinished one.
RowCutter::Cut RowSpool::WholeRows(std::string_view lines) const {
  const std::string text = std::string(lines) + "{";
  for (const uint64_t leap :
       {lines.size() - std::min<size_t>(lines.size() - 1, 64 * kKiB), size_t{1}}) {
    source::MemoryStream stream(text);
    RowCutter cutter(stream, *format_, true);
    RowCutter::Cut whole;
    for (RowCutter::Cut cut = cutter.Next(leap); !cut.last; cut = cutter.Next(1)) {
      whole.bytes += cut.bytes;
      whole.lines += cut.lines;
    }
    if (whole.bytes > 0) return whole;
  }
  return {};
}

std::optional<Slice> RowSpool::Take() {
  const std::string path = folder_ + "/standard-input";
  RemoveTree(path);
  const std::string_view lines =
      std::string_view(held_).substr(0, ended_ ? held_.size() : held_.rfind('\n') + 1);
  if (!format_ && Trim(lines).empty() && !full()) {
    if (ended_) held_.clear();
    return std::nullopt;
  }
  if (!lines.empty() && !format_) {
    WriteFile(path, lines);
    const std::unique_ptr<source::Source> source = source::SourceOfFile(File::OpenToRead(path));
    source::DecodedStream stream(*source, 0, source::kToTheEnd, false);
    const Detected detected = Detect(stream, {.label = kSpoolLabel, .repeatable = false}, target_);
    if (!detected.format.empty() || !detected.compression.empty() || !detected.text.splittable() ||
        detected.text.syntax == TextFormat::Syntax::kJsonArray) {
      throw Error(ErrorKind::kBadInput, "standard input is " + Describe(detected),
                  "--follow takes CSV, TSV or JSON lines, in UTF-8 and not compressed");
    }
    format_ = detected.text;
  }
  RowCutter::Cut whole = {.bytes = lines.size()};
  if (!lines.empty() && !ended_) whole = WholeRows(lines);
  if (whole.bytes == 0) {
    if (full()) throw Error(ErrorKind::kBadInput, "standard input has a row of more than 64 MiB");
    return std::nullopt;
  }
  WriteFile(path, lines.substr(0, whole.bytes));
  held_.erase(0, whole.bytes);
  Slice slice = {.input = source::StatLocal(path, kSpoolLabel).value(),
                 .end = whole.bytes,
                 .first_line = line_,
                 .bytes = whole.bytes,
                 .detected = SerializeDetected({.text = *format_})};
  line_ += whole.lines;
  // Only the first file has the header.
  format_->preamble_bytes = format_->preamble_lines = 0;
  return slice;
}

}  // namespace partload::format
