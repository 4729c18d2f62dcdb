#pragma once

#include <string>
#include <string_view>

#include "seatunnel/section.h"

namespace partload::seatunnel {

// ClickHouse's name for one of Java's time zones, such as Asia/Shanghai or GMT+8. One that does not
// exist is a problem of the option `key`.
std::string ReadZone(Section& options, std::string_view key, const std::string& name);

}  // namespace partload::seatunnel
