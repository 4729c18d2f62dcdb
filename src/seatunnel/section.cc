#include "seatunnel/section.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace partload::seatunnel {
namespace {

const Node* Lookup(const Node& object, std::string_view key) {
  if (const Node* flat = object.Find(key)) return flat->kind == Node::Kind::kNull ? nullptr : flat;
  for (size_t dot = key.find('.'); dot != std::string_view::npos; dot = key.find('.', dot + 1)) {
    const Node* inner = object.Find(key.substr(0, dot));
    const Node* found = inner == nullptr ? nullptr : Lookup(*inner, key.substr(dot + 1));
    if (found != nullptr) return found;
  }
  return nullptr;
}

void Flatten(const Node& object, const std::string& prefix,
             std::vector<std::pair<std::string, std::string>>& pairs) {
  for (const Node& child : object.children) {
    if (child.kind == Node::Kind::kList) Fail(child.position, child.key + " cannot be a list");
    if (child.kind == Node::Kind::kObject) Flatten(child, prefix + child.key + ".", pairs);
    if (child.kind == Node::Kind::kText) pairs.emplace_back(prefix + child.key, child.text);
  }
}

}  // namespace

Section::Section(const Node& node, std::string title, Findings& findings, Section* outer)
    : node_(&node), title_(std::move(title)), findings_(&findings), outer_(outer) {
  if (node.kind != Node::Kind::kObject)
    seatunnel::Fail(node.position, title_ + ": expected { ... }");
}

const Node* Section::Find(std::string_view key) {
  known_.emplace(key);
  const Node* inherited = outer_ == nullptr ? nullptr : outer_->Find(key);
  const Node* own = Lookup(*node_, key);
  return own == nullptr ? inherited : own;
}

const Node* Section::FindKind(std::string_view key, Node::Kind kind, std::string_view wanted) {
  const Node* found = Find(key);
  if (found != nullptr && found->kind != kind) Fail(key, fmt::format("{} must be {}", key, wanted));
  return found;
}

std::string_view Section::Spelling(Names keys) {
  Accept(keys);
  const auto* found = std::ranges::find_if(keys, [&](auto key) { return Find(key) != nullptr; });
  return found == keys.end() ? *keys.begin() : *found;
}

void Section::Require(Names keys) {
  std::vector<std::string> missing;
  std::string hint;
  for (const std::string_view key : keys) {
    if (Find(key) != nullptr) continue;
    missing.emplace_back(key);
    for (const Node& child : node_->children) {
      if (Find(key) == nullptr && std::ranges::count(keys, child.key) == 0 &&
          !Suggest(child.key, {missing.back()}).empty()) {
        hint = fmt::format("line {} has {}; did you mean {}?", child.key_position.line, child.key,
                           key);
      }
    }
  }
  if (missing.empty()) return;
  seatunnel::Fail(node_->position,
                  fmt::format("CONFIG_VALIDATION_FAILED: {} needs {}", title_, Join(missing, ", ")),
                  hint);
}

std::string Section::Text(std::string_view key, std::string_view fallback) {
  const Node* found = FindKind(key, Node::Kind::kText, "a single value");
  return found == nullptr ? std::string(fallback) : found->text;
}

bool Section::Flag(std::string_view key, bool fallback) {
  if (Find(key) == nullptr) return fallback;
  const std::string text = Lower(Text(key));
  if (text == "true" || text == "yes" || text == "on") return true;
  if (text == "false" || text == "no" || text == "off") return false;
  Reject(key, fmt::format("{} must be true or false", key));
  return fallback;
}

int64_t Section::Integer(std::string_view key, int64_t fallback, int64_t least, int64_t most) {
  if (Find(key) == nullptr) return fallback;
  const std::string text = Text(key);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
    Reject(key, most == INT64_MAX
                    ? fmt::format("{} must be a whole number, at least {}", key, least)
                    : fmt::format("{} must be a whole number from {} to {}", key, least, most));
    return fallback;
  }
  return value;
}

std::vector<std::string> Section::Texts(std::string_view key) {
  const Node* found = Find(key);
  if (found == nullptr) return {};
  if (found->kind == Node::Kind::kText) return {found->text};
  std::vector<std::string> texts;
  for (const Node& item : FindKind(key, Node::Kind::kList, "a list")->children) {
    if (item.kind != Node::Kind::kText) Fail(key, fmt::format("{} must list single values", key));
    texts.push_back(item.text);
  }
  return texts;
}

std::string Section::Choice(std::string_view key, Names choices) {
  const std::string given = Text(key, *choices.begin());
  std::string choice = Lower(given);
  if (std::ranges::count(choices, choice) == 0) {
    Reject(key, fmt::format("ILLEGAL_ARGUMENT: {} = {} is not supported; it is one of {}", key,
                            given, Join({choices.begin(), choices.end()}, ", ")));
    return std::string(*choices.begin());
  }
  return choice;
}

std::vector<std::pair<std::string, std::string>> Section::Pairs(std::string_view key) {
  std::vector<std::pair<std::string, std::string>> pairs;
  if (const Node* found = FindKind(key, Node::Kind::kObject, "{ ... }")) Flatten(*found, "", pairs);
  return pairs;
}

std::vector<Section> Section::Items(std::string_view key, bool inherit) {
  std::vector<Section> items;
  if (const Node* found = FindKind(key, Node::Kind::kList, "a list")) {
    for (const Node& item : found->children) {
      items.emplace_back(item, fmt::format("{}, {}", title_, key), *findings_,
                         inherit ? this : nullptr);
    }
  }
  return items;
}

void Section::Accept(Names keys) {
  for (const std::string_view key : keys) Find(key);
}

void Section::Ignore(Names keys) {
  Accept(keys);
  for (const std::string_view key : keys) ignored_.emplace(key);
  if (outer_ != nullptr) outer_->Ignore(keys);
}

void Section::Refuse(std::string_view key, std::string_view why, std::string_view harmless) {
  const Node* found = Find(key);
  if (found == nullptr) return;
  if (found->children.empty() &&
      (found->text.empty() || EqualsIgnoringCase(found->text, harmless))) {
    return;
  }
  const std::string other = harmless.empty() ? "" : fmt::format(" other than {}", harmless);
  Reject(key, fmt::format("{}{} is not supported: {}", key, other, why));
}

Position Section::PositionOf(std::string_view key) {
  const Node* found = Find(key);
  return found == nullptr ? node_->position : found->key_position;
}

void Section::Reject(std::string_view key, std::string_view message, std::string hint) {
  findings_->problems.emplace_back(ErrorKind::kUsage,
                                   At(PositionOf(key), fmt::format("{}: {}", title_, message)),
                                   std::move(hint));
}

void Section::Fail(std::string_view key, std::string_view message, std::string hint) {
  seatunnel::Fail(PositionOf(key), fmt::format("{}: {}", title_, message), std::move(hint));
}

void Section::Warn(std::string_view key, std::string_view message) {
  findings_->warnings.push_back(At(PositionOf(key), fmt::format("{}: {}", title_, message)));
}

void Section::Finish() {
  WarnOfUnknown(*node_, "");
  WarnOfIgnored();
}

void Section::WarnOfIgnored() {
  std::vector<std::string> given;
  for (const std::string& key : ignored_) {
    const auto is_in_family = [&](const Node& child) {
      return child.key.substr(0, child.key.find('.')) + ".*" == key;
    };
    if (Lookup(*node_, key) != nullptr || std::ranges::any_of(node_->children, is_in_family))
      given.push_back(key);
  }
  if (given.empty()) return;
  Warn(given[0], fmt::format("{} cannot change the rows, and {} ignored", Join(given, ", "),
                             given.size() == 1 ? "is" : "are"));
}

void Section::WarnOfUnknown(const Node& object, const std::string& prefix) {
  for (const Node& child : object.children) {
    const std::string key = prefix + child.key;
    const std::string family = key.substr(0, key.find('.')) + ".*";
    if (known_.contains(key) || known_.contains(family)) continue;
    const auto next = known_.lower_bound(key + ".");
    if (child.kind == Node::Kind::kObject && next != known_.end() && next->starts_with(key + ".")) {
      WarnOfUnknown(child, key + ".");
    } else {
      findings_->warnings.push_back(
          At(child.key_position, fmt::format("{}: unknown option {} is ignored{}", title_, key,
                                             Suggest(key, {known_.begin(), known_.end()}))));
    }
  }
}

}  // namespace partload::seatunnel
