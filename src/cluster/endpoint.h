// HOST:PORT, as --host gives it.
#pragma once

#include <string>
#include <string_view>

namespace partload::cluster {

struct Endpoint {
  std::string host;  // An IPv6 address is without brackets.
  int port = 0;

  // Takes HOST, HOST:PORT or [V6]:PORT. The port defaults to 8123, or to 8443 if `secure`.
  // Throws kUsage.
  static Endpoint Parse(std::string_view text, bool secure = false);
  std::string ToString() const;
};

}  // namespace partload::cluster
