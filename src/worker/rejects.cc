#include "worker/rejects.h"

#include <fmt/core.h>

#include "base/file.h"

namespace partload::worker {
namespace {

std::string HiddenRejectsDir(const Plan& plan) {
  return plan.recipe.read.rejects_dir + "/.partload-" + plan.job_id;
}

void MoveRejectFiles(const std::string& from, const std::string& to, const std::string& prefix) {
  MakeDirectories(to);
  for (const std::string& name : ListDirectory(from)) {
    if (IsDirectory(from + "/" + name)) {
      MoveRejectFiles(from + "/" + name, to + "/" + name, prefix);
    } else {
      RenamePath(from + "/" + name, to + "/" + prefix + name);
    }
  }
  SyncDirectory(to);
}

}  // namespace

std::string AttemptRejectsDir(const Plan& plan, uint64_t batch, uint64_t attempt) {
  if (plan.recipe.read.rejects_dir.empty()) return "";
  return fmt::format("{}/{}-{}", HiddenRejectsDir(plan), batch, attempt);
}

void PublishRejects(const Plan& plan, const Manifest& manifest) {
  const std::string folder = AttemptRejectsDir(plan, manifest.batch, manifest.attempt);
  if (!IsDirectory(folder)) return;
  MoveRejectFiles(folder, plan.recipe.read.rejects_dir,
                  fmt::format("{}-{:06}-", plan.job_id, manifest.batch));
}

void DiscardRejects(const Plan& plan) {
  if (!plan.recipe.read.rejects_dir.empty()) RemoveTree(HiddenRejectsDir(plan));
}

}  // namespace partload::worker
