#include "format/typed/read_failure.h"

#include <fmt/core.h>

#include "base/shortage.h"
#include "base/text.h"

namespace partload::format {

bool IsReadFailure(const Error& error) {
  return error.kind() == ErrorKind::kOther && error.server_code() != 0 &&
         error.server_code() != kMemoryLimitCode;
}

bool ReachedMemoryLimit(const Error& error) {
  return error.kind() == ErrorKind::kOther && error.server_code() == kMemoryLimitCode;
}

Error UnreadableFile(const Error& error, const EngineFormat& format, const std::string& label) {
  std::string message = error.message();
  for (const std::string_view lead : {"format file. Error:\n", "DB::Exception: "}) {
    if (const size_t at = message.find(lead); at != std::string::npos)
      message.erase(0, at + lead.size());
  }
  for (const char* tail : {": (in file/uri", ": While executing", ": while executing", " (version ",
                           "You can specify the structure", ": In scope ", ". In scope "}) {
    message = message.substr(0, message.find(tail));
  }
  return {ErrorKind::kBadInput,
          fmt::format("{}: cannot read it as {}: {}", label, format.name, Trim(message)), "",
          error.server_code()};
}

}  // namespace partload::format
