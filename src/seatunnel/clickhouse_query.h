#pragma once

#include <string>

#include "base/retry.h"
#include "seatunnel/load.h"

namespace partload::seatunnel {

// The engine's query that reads the source. It holds the password. A local table is read on each of
// the source's hosts, but on only one of those that are replicas of each other; anything else, on
// the first host that answers. Asks the servers where that takes their word.
std::string QueryFor(const ClickhouseSource& source, const Patience& patience, const Notify& note);

}  // namespace partload::seatunnel
