// A job file, parsed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace partload::seatunnel {

// From 1. A column is a character, not a byte.
struct Position {
  int line = 1;
  int column = 1;
};

struct Node {
  // Numbers and booleans are kText, since SeaTunnel takes 50 and "50" alike.
  enum class Kind { kNull, kText, kList, kObject };

  Kind kind = Kind::kNull;
  std::string text;
  std::vector<Node> children;  // In the order written. An object's have a `key`.
  std::string key;
  Position key_position;
  Position position;

  const Node* Find(std::string_view child_key) const;
};

// "line:column: message". Whoever knows the file's name puts it in front.
std::string At(Position position, std::string_view message);

// Throws kUsage.
[[noreturn]] void Fail(Position position, std::string_view message, std::string hint = "");

}  // namespace partload::seatunnel
