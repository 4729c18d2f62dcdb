#include "journal/sqlite.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/shortage.h"

namespace partload::journal {

Database::Database(const std::string& path) : path_(path) {
  constexpr int kLockWaitMs = 60'000;
  const int code = sqlite3_open(path.c_str(), &handle_);
  try {
    if (code != SQLITE_OK) Fail(code);
    sqlite3_busy_timeout(handle_, kLockWaitMs);
    // A rollback journal, unlike WAL, works on network file systems. Truncating it is the commit,
    // and FULL syncs that too.
    Run("PRAGMA journal_mode = TRUNCATE");
    Run("PRAGMA synchronous = FULL");
    Run("PRAGMA foreign_keys = ON");
  } catch (...) {
    ForgetStatements();
    sqlite3_close(handle_);
    throw;
  }
}

Database::~Database() {
  ForgetStatements();
  sqlite3_close(handle_);
}

void Database::Fail(int code) {
  const std::string message = fmt::format(
      "the journal {}: {}", path_, failure_ != 0 ? sqlite3_errstr(code) : sqlite3_errmsg(handle_));
  const std::optional<Error> shortage = ShortageError(sqlite3_system_errno(handle_), message);
  if (code == SQLITE_CANTOPEN && shortage) throw Error(*shortage);
  if (code == SQLITE_IOERR || code == SQLITE_FULL) {
    failure_ = code;
    // SQLite loses the errno of a failed commit, but a full disk has its own code.
    if (code == SQLITE_IOERR && FileSizeIsLimited()) throw ShortageError(EFBIG, message).value();
    throw Error(ErrorKind::kTemporary, message,
                "free space on its disk, then run the same command again");
  }
  if (code == SQLITE_BUSY) throw Error(ErrorKind::kTemporary, message);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    throw Error(ErrorKind::kOther, message,
                "restore it from a backup; with a new --state-dir, files that were loaded would "
                "load again unless --ledger-table remembers them");
  }
  throw Error(ErrorKind::kOther, message, "choose a writable folder with --state-dir");
}

// Compiling a statement takes longer than running it, and some run once for each file.
sqlite3_stmt* Database::Prepare(const std::string& sql) {
  constexpr size_t kMostStatements = 100;
  if (const auto found = statements_.find(sql); found != statements_.end()) return found->second;
  if (statements_.size() == kMostStatements) ForgetStatements();
  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v2(handle_, sql.c_str(), -1, &statement, nullptr);
  if (code != SQLITE_OK) Fail(code);
  return statements_[sql] = statement;
}

void Database::ForgetStatements() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  statements_.clear();
}

std::vector<SqlRow> Database::Run(const std::string& sql, const SqlRow& parameters) {
  const std::lock_guard lock(mutex_);
  if (failure_ != 0) Fail(failure_);
  sqlite3_stmt* const statement = Prepare(sql);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> in_use(statement, sqlite3_reset);
  int code = sqlite3_clear_bindings(statement);
  for (int i = 0; code == SQLITE_OK && i < std::ssize(parameters); ++i) {
    const std::string text = parameters[i].text();
    code = parameters[i].is_text() ? sqlite3_bind_text64(statement, i + 1, text.data(), text.size(),
                                                         SQLITE_TRANSIENT, SQLITE_UTF8)
                                   : sqlite3_bind_int64(statement, i + 1, parameters[i].number());
  }
  if (code != SQLITE_OK) Fail(code);
  std::vector<SqlRow> rows;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    SqlRow& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement); ++i) {
      if (sqlite3_column_type(statement, i) == SQLITE_TEXT) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
        row.emplace_back(std::string(text, sqlite3_column_bytes(statement, i)));
      } else {
        row.emplace_back(sqlite3_column_int64(statement, i));
      }
    }
  }
  if (code != SQLITE_DONE) Fail(code);
  return rows;
}

void Database::Transaction(const std::function<void()>& body) {
  const std::lock_guard lock(mutex_);
  if (sqlite3_get_autocommit(handle_) == 0) return body();
  Run("BEGIN IMMEDIATE");
  try {
    body();
    Run("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace partload::journal
