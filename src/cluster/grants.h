#pragma once

#include <string>
#include <vector>

#include "cluster/client.h"

namespace partload::cluster {

// The GRANT statements that `user` lacks on this server for reading its system tables.
std::vector<std::string> MissingSystemGrants(Client& client, const std::string& user);

// Those that it lacks of `privileges`, such as "INSERT", on `object`, such as "`db`.*". A server
// without CHECK GRANT is asked about INSERT only, and only if `object` is a table.
std::vector<std::string> MissingGrants(Client& client, const std::string& user,
                                       const std::vector<std::string>& privileges,
                                       const std::string& object);

}  // namespace partload::cluster
