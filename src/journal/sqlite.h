// The little of SQLite that the journal needs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace partload::journal {

// A parameter, or a field of a result. NULL reads as "" and as 0.
class SqlValue {
 public:
  SqlValue(std::string text) : value_(std::move(text)) {}
  SqlValue(const char* text) : value_(text) {}
  template <std::integral T>
  SqlValue(T number) : value_(static_cast<int64_t>(number)) {}

  bool is_text() const { return std::holds_alternative<std::string>(value_); }
  std::string text() const { return is_text() ? std::get<std::string>(value_) : ""; }
  int64_t number() const { return is_text() ? 0 : std::get<int64_t>(value_); }

 private:
  std::variant<int64_t, std::string> value_;
};

using SqlRow = std::vector<SqlValue>;

// A change is on disk when the call that made it, or its transaction, returns. Any thread may call
// it, and other processes may have the file open. After a failed write or sync, it refuses all
// further work, since what reached the disk is then unknown.
class Database {
 public:
  explicit Database(const std::string& path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  std::vector<SqlRow> Run(const std::string& sql, const SqlRow& parameters = {});
  // All of `body` or none, with other writers shut out. Calls may nest.
  void Transaction(const std::function<void()>& body);

 private:
  [[noreturn]] void Fail(int code);
  sqlite3_stmt* Prepare(const std::string& sql);
  void ForgetStatements();

  std::string path_;
  std::recursive_mutex mutex_;
  sqlite3* handle_ = nullptr;
  std::map<std::string, sqlite3_stmt*> statements_;
  int failure_ = 0;
};

}  // namespace partload::journal
