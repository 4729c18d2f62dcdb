#include "format/tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/failpoint.h"
#include "base/units.h"
#include "source/folder_columns.h"

namespace partload::format {
namespace {

// "orders" for "in/orders.csv.gz", with nothing that a shell or a glob would trip over.
std::string PlainStem(const std::string& label) {
  constexpr size_t kLongestStem = 80;
  const std::string name = BaseName(label);
  std::string stem = name.substr(0, std::min(name.find('.'), kLongestStem));
  for (char& c : stem) {
    if (source::PercentEncode({&c, 1}).size() > 1) c = '-';
  }
  return stem;
}

}  // namespace

void Tally::Add(uint64_t rows, uint64_t bytes) {
  counts_.rows += rows;
  counts_.bytes += bytes;
  if (context_.progress) context_.progress(counts_);
}

void Tally::Reject(const RejectsLayout& layout, std::string_view row, const Error& problem,
                   const TextSlice* text) {
  if (context_.take_bad_row) return context_.take_bad_row(layout, row, problem, text);
  if (counts_.rejected >= context_.max_errors) {
    const uint64_t allowed = context_.recipe.read.max_errors;
    if (allowed == 0)
      throw problem.hint().empty() ? problem.As(problem.kind(), kSetAsideHint) : problem;
    throw problem.As(ErrorKind::kBadInput,
                     fmt::format("there are more bad rows than --max-errors {} allows{}{}", allowed,
                                 problem.hint().empty() ? "" : "; ", problem.hint()));
  }
  ++counts_.rejected;
  if (!saves_rejects()) return;
  if (rows_.fd() < 0 || layout != layout_) StartFiles(layout);
  rows_.Write(row);
  std::string reason = problem.message();
  std::ranges::replace_if(reason, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  reasons_.Write(reason + "\n");
  Failpoint("row-rejected");
}

void Tally::StartFiles(const RejectsLayout& layout) {
  Finish();
  layout_ = layout;
  const std::string name =
      fmt::format("{}-{}{}", ++files_, PlainStem(layout.label), layout.extension);
  const auto create = [&](const std::string& relative) {
    const std::string path = context_.rejects_dir + "/" + relative;
    MakeDirectories(ParentPath(path));
    return File::Create(path, 0666);
  };
  rows_ = create(source::FolderPath(layout.folders) + name);
  reasons_ = create("_reasons/" + name + ".txt");
  rows_.Write(layout.preamble);
}

void Tally::Finish() {
  if (rows_.fd() < 0) return;
  for (File* file : {&rows_, &reasons_}) {
    file->Sync();
    std::string folder = file->name();
    do {
      folder = ParentPath(folder);
      SyncDirectory(folder);
    } while (folder.size() >= context_.rejects_dir.size() && folder.size() > 1);
    file->Close();
  }
}

}  // namespace partload::format
