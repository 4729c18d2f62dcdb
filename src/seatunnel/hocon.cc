#include "seatunnel/hocon.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/process.h"
#include "base/text.h"
#include "seatunnel/scanner.h"

namespace partload::seatunnel {
namespace {

constexpr int kDeepestNesting = 64;
constexpr size_t kMostKeys = 10000;
constexpr size_t kMostCopiedBytes = 64 << 20;  // References can double a value on every line.

Node TextNode(std::string text, Position position) {
  return {.kind = Node::Kind::kText, .text = std::move(text), .position = position};
}

// A later value replaces an earlier one in its place, but objects merge.
void SetKey(Node& object, Node value) {
  const auto old = std::ranges::find(object.children, value.key, &Node::key);
  if (old == object.children.end()) {
    if (object.children.size() == kMostKeys) Fail(value.key_position, "more than 10,000 keys");
    object.children.push_back(std::move(value));
  } else if (old->kind == Node::Kind::kObject && value.kind == Node::Kind::kObject) {
    for (Node& child : value.children) SetKey(*old, std::move(child));
  } else {
    *old = std::move(value);
  }
}

std::vector<std::string> SplitPath(std::string_view path) {
  std::vector<std::string> keys;
  for (size_t arrow = 0; (arrow = path.find("->")) != std::string_view::npos;) {
    keys.emplace_back(Trim(path.substr(0, arrow)));
    path.remove_prefix(arrow + 2);
  }
  keys.emplace_back(Trim(path));
  return keys;
}

class HoconParser {
 public:
  HoconParser(std::string_view text, const Variables& variables)
      : in_(text), variables_(variables) {}

  Node Document() {
    in_.SkipBlank();
    root_ = {.kind = Node::Kind::kObject, .position = in_.position()};
    Members(root_, in_.Take("{"), 0);
    in_.SkipBlank();
    if (!in_.AtEnd()) Fail(in_.position(), "there is text after the closing }");
    return std::move(root_);
  }

 private:
  // `object` is a list when its members are plugins.
  void Members(Node& object, bool braced, int depth) {
    while (true) {
      in_.SkipBlank();
      if (braced && in_.Take("}")) return;
      if (in_.AtEnd()) {
        if (braced) Fail(object.position, "this { is never closed");
        return;
      }
      Member(object, depth);
      in_.SkipBlank();
      in_.Take(",");
    }
  }

  void Member(Node& object, int depth) {
    const Position start = in_.position();
    const std::vector<std::string> path = Key();
    in_.SkipBlank();
    if (in_.Sees("+=")) Fail(in_.position(), "+= is not supported", "write the whole list");
    if (!in_.Take("=") && !in_.Take(":") && !in_.Sees("{")) {
      if (path[0].starts_with("include")) Fail(start, "include is not supported");
      Fail(start, "expected =, : or { after this key",
           "a value that has : = # , or brackets needs double quotes");
    }
    in_.SkipBlank();
    const bool plugins = depth == 0 && path.size() == 1 && in_.Sees("{") &&
                         (path[0] == "source" || path[0] == "transform" || path[0] == "sink");
    std::optional<Node> value = plugins ? Plugins() : Value(depth + static_cast<int>(path.size()));
    if (!value) return;
    for (size_t i = path.size(); i-- > 0;) {
      value->key = path[i];
      value->key_position = start;
      if (i == 0) break;
      Node parent = {.kind = Node::Kind::kObject, .position = start};
      parent.children.push_back(std::move(*value));
      value = std::move(parent);
    }
    if (plugins && object.Find(path[0]) != nullptr) Fail(start, "a second " + path[0] + " block");
    if (object.kind == Node::Kind::kObject) return SetKey(object, std::move(*value));
    if (value->kind != Node::Kind::kObject) Fail(start, "expected a plugin: Name { ... }");
    Node name = TextNode(path[0], start);
    name.key = "plugin_name";
    name.key_position = start;
    SetKey(*value, std::move(name));
    value->position = start;
    object.children.push_back(std::move(*value));
  }

  std::vector<std::string> Key() {
    const Position start = in_.position();
    std::vector<std::string> path(1);
    std::string_view spaces;
    for (bool first = true;; first = false) {
      if (in_.Sees("\"")) {
        path.back().append(spaces).append(in_.TakeString());
      } else if (const std::string_view word = in_.TakeWord(); !word.empty()) {
        const std::vector<std::string> keys = SplitPath(word);
        if (!keys[0].empty()) path.back().append(spaces).append(keys[0]);
        path.insert(path.end(), keys.begin() + 1, keys.end());
      } else if (first) {
        Fail(start, fmt::format("expected a key, not {}", in_.Peek()),
             "a value that has : = # , $ or brackets needs double quotes");
      } else {
        return path;
      }
      spaces = in_.TakeSpaces();
      if (path.back().empty()) spaces = {};
    }
  }

  Node Plugins() {
    Node list = {.kind = Node::Kind::kList, .position = in_.position()};
    in_.Take("{");
    Members(list, true, 1);
    return list;
  }

  Node List(int depth) {
    Node list = {.kind = Node::Kind::kList, .position = in_.position()};
    in_.Take("[");
    while (true) {
      in_.SkipBlank();
      if (in_.Take("]")) return list;
      if (in_.AtEnd() || in_.Sees("}")) Fail(list.position, "this [ is never closed");
      if (std::optional<Node> item = Value(depth + 1)) list.children.push_back(std::move(*item));
      in_.SkipBlank();
      in_.Take(",");
    }
  }

  // Pieces side by side on a line join: text to text, lists to lists, objects to objects. Gives
  // nothing for an optional reference without a value.
  std::optional<Node> Value(int depth) {
    const Position start = in_.position();
    if (depth > kDeepestNesting) Fail(start, "nested more than 64 deep");
    std::optional<Node> value;
    std::string_view spaces;
    for (bool first = true;; first = false) {
      const Position here = in_.position();
      if (!first && NextKeyFollows(value)) return value;
      std::optional<Node> piece;
      if (in_.Take("{")) {
        piece = Node{.kind = Node::Kind::kObject, .position = here};
        Members(*piece, true, depth);
      } else if (in_.Sees("[")) {
        piece = List(depth);
      } else if (in_.Sees("\"")) {
        piece = Quoted(in_.TakeString(), here);
      } else if (in_.Sees("${")) {
        piece = Reference(in_.TakeVariable(), here, depth);
      } else if (const std::string_view word = in_.TakeWord(); !word.empty()) {
        piece = TextNode(std::string(word), here);
        if (word == "null") piece->kind = Node::Kind::kNull;
      } else if (first) {
        Fail(start, "expected a value");
      } else {
        return value;
      }
      if (piece) value = value ? Joined(std::move(*value), spaces, std::move(*piece)) : piece;
      spaces = in_.TakeSpaces();
      if (spaces.empty() && (in_.Sees(":") || in_.Sees("="))) {
        Fail(start, "a value that has : or = needs double quotes");
      }
    }
  }

  // A block written on one line needs no commas: `a = 1 b = 2`, `A { } B { }`.
  bool NextKeyFollows(const std::optional<Node>& value) const {
    Scanner ahead = in_;
    if (ahead.Sees("\"")) {
      ahead.TakeString();
    } else if (ahead.TakeWord().empty()) {
      return false;
    }
    if (value && !value->children.empty()) return true;
    ahead.TakeSpaces();
    return ahead.Sees("=") || ahead.Sees(":") || ahead.Sees("{");
  }

  static Node Joined(Node left, std::string_view spaces, Node right) {
    if (left.kind == Node::Kind::kNull) left.kind = Node::Kind::kText;
    if (right.kind == Node::Kind::kNull) right.kind = Node::Kind::kText;
    if (left.kind != right.kind) Fail(right.position, "expected a comma or a new line before this");
    left.text.append(spaces).append(right.text);
    for (Node& child : right.children) {
      if (left.kind == Node::Kind::kObject) {
        SetKey(left, std::move(child));
      } else {
        left.children.push_back(std::move(child));
      }
    }
    return left;
  }

  Node Quoted(const std::string& text, Position position) {
    Node node = TextNode(Interpolate(text, variables_), position);
    Charge(node, position, 0);
    return node;
  }

  // ${name}: a variable, else a key of the file above this line, else the environment.
  std::optional<Node> Reference(std::string_view inside, Position position, int depth) {
    const bool optional = inside.starts_with('?');
    if (optional) inside.remove_prefix(1);
    const size_t colon = inside.find(':');
    const std::string name(Trim(inside.substr(0, colon)));
    const Node* own = &root_;
    for (const std::string& key : SplitPath(name)) own = own == nullptr ? own : own->Find(key);
    std::optional<Node> value;
    if (const auto found = variables_.find(name); found != variables_.end()) {
      value = VariableValue(found->second, position);
    } else if (own != nullptr) {
      value = *own;
    } else if (std::string text = GetEnv(name.c_str()); !text.empty()) {
      value = TextNode(std::move(text), position);
    } else if (colon != std::string_view::npos) {
      value = TextNode(std::string(Trim(inside.substr(colon + 1))), position);
    } else if (!optional) {
      Fail(position, "the variable " + name + " has no value", "pass -i " + name + "=VALUE");
    }
    if (value) Charge(*value, position, depth);
    return value;
  }

  // -i 'fields=[a,b]' gives a list.
  static Node VariableValue(const std::string& text, Position position) {
    if (!text.starts_with('[') || !text.ends_with(']')) return TextNode(text, position);
    Node list = {.kind = Node::Kind::kList, .position = position};
    for (const std::string& piece : Split(text.substr(1, text.size() - 2), ',')) {
      std::string_view item = Trim(piece);
      if (item.size() >= 2 && item.starts_with('"') && item.ends_with('"')) {
        item = item.substr(1, item.size() - 2);
      }
      list.children.push_back(TextNode(std::string(item), position));
    }
    return list;
  }

  void Charge(const Node& node, Position position, int depth) {
    copied_bytes_ += sizeof(Node) + node.text.size() + node.key.size();
    if (depth > kDeepestNesting) Fail(position, "nested more than 64 deep");
    if (copied_bytes_ > kMostCopiedBytes) Fail(position, "the values grow past 64 MiB");
    for (const Node& child : node.children) Charge(child, position, depth + 1);
  }

  Scanner in_;
  const Variables& variables_;
  Node root_;
  size_t copied_bytes_ = 0;
};

}  // namespace

Node ParseHocon(std::string_view text, const Variables& variables) {
  return HoconParser(text, variables).Document();
}

}  // namespace partload::seatunnel
