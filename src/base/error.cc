#include "base/error.h"

#include <fmt/core.h>

#include <cerrno>
#include <charconv>
#include <new>
#include <system_error>

#include "base/shortage.h"

namespace partload {

Error::Error(ErrorKind kind, std::string message, std::string hint, int server_code)
    : kind_(kind),
      message_(std::move(message)),
      hint_(std::move(hint)),
      server_code_(server_code) {}

Error Error::Within(std::string_view context) const {
  return {kind_, fmt::format("{}: {}", context, message_), hint_, server_code_};
}

Error Error::As(ErrorKind kind, std::string hint) const {
  if (hint.empty()) hint = hint_;
  return {kind, message_, std::move(hint), server_code_};
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return ShortageError(ENOMEM, "cannot allocate memory").value();
  } catch (const std::system_error& error) {
    return ShortageError(error.code().value(), error.what())
        .value_or(Error(ErrorKind::kOther, error.what()));
  } catch (const std::exception& error) {
    return {ErrorKind::kOther, error.what()};
  }
}

Error SystemError(std::string_view action) {
  const int code = errno;
  const std::string message = fmt::format("{}: {}", action, std::generic_category().message(code));
  return ShortageError(code, message).value_or(Error(ErrorKind::kOther, message));
}

std::optional<Error> ShortageError(int code, std::string_view message) {
  std::string remedy = ShortageRemedy(code);
  if (remedy.empty()) return std::nullopt;
  return Error(ErrorKind::kTemporary, std::string(message), std::move(remedy));
}

int ServerCodeOf(std::string_view message) {
  constexpr std::string_view kPrefix = "Code: ";
  const size_t at = message.find(kPrefix);
  int code = 0;
  if (at != std::string_view::npos) {
    std::from_chars(message.data() + at + kPrefix.size(), message.data() + message.size(), code);
  }
  return code;
}

void FailInvariant(const char* condition, const char* file, int line) {
  const std::string_view path = file;
  throw Error(ErrorKind::kOther,
              fmt::format("internal error: {} does not hold at {}:{}", condition,
                          path.substr(path.rfind('/') + 1), line),
              "this is a bug in partload; please report it");
}

}  // namespace partload
