#include "cluster/grants.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/quote.h"
#include "cluster/codes.h"

namespace partload::cluster {
namespace {

bool IsDenied(Client& client, const std::string& sql) {
  try {
    client.SendVerbatim(sql);
    return false;
  } catch (const Error& error) {
    if (error.server_code() == 0) throw;
    return error.server_code() == kAccessDenied || error.server_code() == kReadOnlyUser;
  }
}

}  // namespace

std::vector<std::string> MissingSystemGrants(Client& client, const std::string& user) {
  std::vector<std::string> missing;
  for (const char* table : {"clusters", "macros", "disks", "storage_policies", "parts",
                            "detached_parts", "merge_tree_settings", "replicas"}) {
    if (IsDenied(client, fmt::format("SELECT * FROM system.{} LIMIT 0", table))) {
      missing.push_back(fmt::format("GRANT SELECT ON system.{} TO {};", table, SqlName(user)));
    }
  }
  return missing;
}

std::vector<std::string> MissingGrants(Client& client, const std::string& user,
                                       const std::vector<std::string>& privileges,
                                       const std::string& object) {
  std::vector<std::string> missing;
  for (const std::string& privilege : privileges) {
    bool granted = true;
    try {
      granted = !client.SendVerbatim(fmt::format("CHECK GRANT {} ON {}", privilege, object))
                     .starts_with('0');
    } catch (const Error& error) {
      if (error.server_code() != kSyntaxError) throw;
      // Access is checked before the name, which no part can have.
      granted = privilege != "INSERT" ||
                !IsDenied(client, fmt::format("ALTER TABLE {} ATTACH PART 'partload'", object));
    }
    if (!granted) {
      missing.push_back(fmt::format("GRANT {} ON {} TO {};", privilege, object, SqlName(user)));
    }
  }
  return missing;
}

}  // namespace partload::cluster
