// --query: a SELECT as an input. Its text may hold passwords.
#pragma once

#include <string>

#include "base/error.h"
#include "model/batch.h"

namespace partload::source {

// Its name tells queries apart, but does not depend on their passwords. Throws kUsage unless the
// text is one statement without a FORMAT clause.
Input QueryInput(const std::string& query, const std::string& split_by = "");
bool IsQuery(const Input& input);

// The text without a closing semicolon.
std::string BareQuery(const std::string& query);

// An error from running `query`, without the query's text or its passwords, and of the right kind.
Error ScrubQueryError(const Error& error, const std::string& query);

}  // namespace partload::source
