#include "seatunnel/node.h"

#include <fmt/core.h>

#include "base/error.h"

namespace partload::seatunnel {

const Node* Node::Find(std::string_view child_key) const {
  if (kind != Kind::kObject) return nullptr;
  for (const Node& child : children) {
    if (child.key == child_key) return &child;
  }
  return nullptr;
}

std::string At(Position position, std::string_view message) {
  return fmt::format("{}:{}: {}", position.line, position.column, message);
}

void Fail(Position position, std::string_view message, std::string hint) {
  throw Error(ErrorKind::kUsage, At(position, message), std::move(hint));
}

}  // namespace partload::seatunnel
