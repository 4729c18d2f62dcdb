#include "engine/failure.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <system_error>

#include "base/error.h"
#include "base/shortage.h"
#include "base/text.h"

namespace partload::engine {
namespace {

// The errno behind a message, or 0.
int ErrnoOf(std::string_view message, int code) {
  constexpr int kCannotAllocateMemory = 173;
  constexpr int kNotEnoughSpace = 243;
  constexpr int kCannotScheduleTask = 439;
  if (code == kCannotAllocateMemory) return ENOMEM;
  if (code == kNotEnoughSpace) return ENOSPC;
  if (code == kCannotScheduleTask) return EAGAIN;

  // A failed system call has its errno in the message, whichever code it is wrapped in.
  constexpr std::string_view kLabel = ", errno: ";
  if (const size_t at = message.rfind(kLabel); at != std::string_view::npos) {
    int number = 0;
    const char* const end = message.data() + message.size();
    const char* const rest = std::from_chars(message.data() + at + kLabel.size(), end, number).ptr;
    // EAGAIN is also how a query's socket times out.
    if (std::string_view(rest, end).starts_with(", strerror: ") && number != EAGAIN) return number;
  }

  // The exceptions of the engine's libraries have only the errno's text.
  constexpr int kLibraryCodes[] = {0, 1000, 1001, 1002};
  if (std::ranges::count(kLibraryCodes, code) == 0) return 0;
  if (Contains(message, "bad_alloc")) return ENOMEM;
  for (const int number : {ENOSPC, EDQUOT, ENFILE, EMFILE, EFBIG, ENOMEM, EAGAIN}) {
    if (Contains(message, std::generic_category().message(number))) return number;
  }
  return 0;
}

}  // namespace

Error EngineError(std::string_view message) {
  const int code = ServerCodeOf(message);
  const int number = ErrnoOf(message, code);
  const std::string cause =
      number == EAGAIN ? "it cannot start a thread" : std::generic_category().message(number);
  const std::optional<Error> shortage = ShortageError(number, "the engine failed: " + cause);
  if (!shortage) return {ErrorKind::kOther, std::string(Trim(message)), "", code};
  const bool full = number == ENOSPC || number == EDQUOT;
  return {
      shortage->kind(), shortage->message(),
      full ? "free space in the temp folder, or choose another with --temp-dir" : shortage->hint(),
      code};
}

}  // namespace partload::engine
