// How rows get into the table. A method is one class behind each of three seams, which are
// placement::MethodPlanner, worker::Staging and commit::Committer, and one line of traits.
#pragma once

#include <array>
#include <string_view>

namespace partload {

enum class Method { kParts, kInsert };

struct MethodTraits {
  Method method;
  std::string_view name;          // For --method, and in JSON.
  std::string_view pieces;        // What the summary counts.
  std::string_view confirmation;  // How the summary says that the shards have the rows.
  bool uses_store;                // What it stages waits on the servers, and not on this machine.
  bool builds_whole_batch;        // It spills its rows, and then writes them on several threads.
};

constexpr std::array<MethodTraits, 2> kMethods = {{
    {Method::kParts, "parts", "parts", "Row counts verified on", true, true},
    {Method::kInsert, "insert", "inserts", "INSERTs acknowledged by", false, false},
}};

constexpr const MethodTraits& TraitsOf(Method method) {
  return kMethods.at(static_cast<size_t>(method));
}

}  // namespace partload
