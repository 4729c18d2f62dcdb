// The one error type. Every failure is thrown as an Error; only cli/ prints it or exits.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace partload {

enum class ErrorKind {
  kOther,           // Repeating will not help.
  kUsage,           // Bad flags, or a bad job file.
  kCheck,           // Refused before anything changed.
  kTemporary,       // Safe to repeat, and worth it.
  kBadInput,        // The data is at fault.
  kMismatch,        // Counts differ, or an outcome could not be settled.
  kOutcomeUnknown,  // A request that changes something got no reply. Settle it before a retry.
  kLocked,          // Another process holds the job.
  kInterrupted,     // SIGINT or SIGTERM.
};

class Error : public std::exception {
 public:
  // `message` names the cause and the place. `hint` says what to do next. Neither holds a secret.
  // `server_code` is ClickHouse's error number, or 0.
  Error(ErrorKind kind, std::string message, std::string hint = "", int server_code = 0);

  ErrorKind kind() const { return kind_; }
  const std::string& message() const { return message_; }
  const std::string& hint() const { return hint_; }
  int server_code() const { return server_code_; }
  const char* what() const noexcept override { return message_.c_str(); }

  // A copy whose message starts with "`context`: ".
  Error Within(std::string_view context) const;
  // A copy of another kind, with another hint if one is given.
  Error As(ErrorKind kind, std::string hint = "") const;

 private:
  ErrorKind kind_;
  std::string message_;
  std::string hint_;
  int server_code_;
};

// The exception in flight, as an Error. Call it only in a catch block.
Error CurrentError();

// "`action`: <the text of errno>". A full disk and exhausted descriptors are temporary.
Error SystemError(std::string_view action);

// A kTemporary error whose hint is ShortageRemedy(), if the errno `code` has one.
std::optional<Error> ShortageError(int code, std::string_view message);

// The number in ClickHouse's "Code: 60. DB::Exception: ...", or 0.
int ServerCodeOf(std::string_view message);

[[noreturn]] void FailInvariant(const char* condition, const char* file, int line);

}  // namespace partload

// For bugs, never for bad input. On in every build; throws.
#define PARTLOAD_CHECK(condition) \
  ((condition) ? void() : ::partload::FailInvariant(#condition, __FILE__, __LINE__))
