#include "cluster/endpoint.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace partload::cluster {

Endpoint Endpoint::Parse(std::string_view text, bool secure) {
  constexpr const char* kHint = "write it like ch1:8123, and give the user with --user";
  text = Trim(text);
  if (Contains(text, "@")) throw Error(ErrorKind::kUsage, "a host cannot hold a login", kHint);
  std::string_view host = text;
  std::optional<uint64_t> port = secure ? 8443 : 8123;
  if (std::ranges::count(text, ':') == 1 || Contains(text, "]:")) {
    host = text.substr(0, text.rfind(':'));
    port = ParseUnsigned(text.substr(host.size() + 1));
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of("/?# []") != host.npos || port.value_or(0) == 0 ||
      *port > 65535) {
    throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is not a host and a port", text), kHint);
  }
  return {std::string(host), static_cast<int>(*port)};
}

std::string Endpoint::ToString() const {
  return fmt::format("{}:{}", Contains(host, ":") ? "[" + host + "]" : host, port);
}

}  // namespace partload::cluster
