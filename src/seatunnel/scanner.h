// The characters of a job file, with their positions.
#pragma once

#include <string>
#include <string_view>

#include "seatunnel/node.h"

namespace partload::seatunnel {

class Scanner {
 public:
  // `text` outlives it.
  explicit Scanner(std::string_view text);

  bool AtEnd() const { return rest_.empty(); }
  char Peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  bool Sees(std::string_view text) const { return rest_.starts_with(text); }
  Position position() const { return position_; }

  // Moves past `text` if it comes next.
  bool Take(std::string_view text);
  std::string_view TakeSpaces();  // Not line ends.
  // Skips white space and comments. Returns whether it passed a line end.
  bool SkipBlank();

  // Each starts at its first character, and throws kUsage if it is not closed.
  std::string TakeString();         // "..." or """..."""
  std::string_view TakeVariable();  // ${...}, without the braces.
  std::string_view TakeWord();      // Unquoted text; empty if none comes next.

 private:
  std::string_view Advance(size_t bytes);
  void TakeEscape(std::string& out);
  char32_t TakeCodeUnit();

  std::string_view rest_;
  Position position_;
};

}  // namespace partload::seatunnel
