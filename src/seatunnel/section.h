// The options of one block, read by name and type.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "seatunnel/node.h"

namespace partload::seatunnel {

using Names = std::initializer_list<std::string_view>;

// What is wrong with a job file. Each message starts with line:column.
struct Findings {
  std::vector<std::string> warnings;
  std::vector<Error> problems;  // Any one of them keeps the file from running.
};

// Remembers what was asked for, so that Finish() can warn of the rest. A key such as a.b is also
// found as a { b = ... }, and null counts as absent. A wrong value is noted as a problem and
// reads as its fallback, so that the reading goes on and finds the other problems.
class Section {
 public:
  // `title` is for messages: "sink ClickhouseFile". Options that `node` lacks are looked for in
  // `outer`. All outlive it.
  Section(const Node& node, std::string title, Findings& findings, Section* outer = nullptr);

  const Node* Find(std::string_view key);
  // The first of an option's spellings that is there, or else the first.
  std::string_view Spelling(Names keys);
  // Throws CONFIG_VALIDATION_FAILED, naming all that are absent.
  void Require(Names keys);

  std::string Text(std::string_view key, std::string_view fallback = "");
  bool Flag(std::string_view key, bool fallback);
  int64_t Integer(std::string_view key, int64_t fallback, int64_t least = 0,
                  int64_t most = INT64_MAX);
  // A list, or one text for a list of one.
  std::vector<std::string> Texts(std::string_view key);
  // In lower case. The first choice is the default; another value is an ILLEGAL_ARGUMENT.
  std::string Choice(std::string_view key, Names choices);
  // An object's texts in order, with the keys of nested objects joined by dots.
  std::vector<std::pair<std::string, std::string>> Pairs(std::string_view key);
  // A Section for each object of a list. With `inherit`, they fall back on this one.
  std::vector<Section> Items(std::string_view key, bool inherit = false);

  // Accepts options in silence: those that are read elsewhere, or are only labels.
  void Accept(Names keys);
  // Accepts options that cannot change the rows, and has Finish() warn of them. A key may be a.*.
  void Ignore(Names keys);
  // Refuses the option unless it is absent, empty or `harmless`.
  void Refuse(std::string_view key, std::string_view why, std::string_view harmless = "");
  // Notes a problem. Fail() throws it, for when the rest of the block cannot be read.
  void Reject(std::string_view key, std::string_view message, std::string hint = "");
  [[noreturn]] void Fail(std::string_view key, std::string_view message, std::string hint = "");
  void Warn(std::string_view key, std::string_view message);
  void Finish();

  const Node& node() const { return *node_; }
  const std::string& title() const { return title_; }

 private:
  const Node* FindKind(std::string_view key, Node::Kind kind, std::string_view wanted);
  Position PositionOf(std::string_view key);
  void WarnOfUnknown(const Node& object, const std::string& prefix);
  void WarnOfIgnored();

  const Node* node_;
  std::string title_;
  Findings* findings_;
  Section* outer_;
  std::set<std::string> known_;
  std::set<std::string> ignored_;
};

}  // namespace partload::seatunnel
