#pragma once

#include <compare>
#include <string_view>

#include "model/table.h"

namespace partload {

// A ClickHouse release, such as 24.8.
struct Release {
  int year = 0;
  int month = 0;

  // From "24.8.4.13". Gives 0.0 for anything else.
  static Release Of(std::string_view version);
  auto operator<=>(const Release&) const = default;
};

// Among the server that was asked and every replica whose version is known.
Release OldestRelease(const Layout& layout);

}  // namespace partload
