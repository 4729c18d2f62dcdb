// --compute and --where, which are in ClickHouse's own SQL.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/options.h"

namespace partload::transform {

// The name of the input that a row comes from, without its folders.
constexpr const char* kFileColumn = "_file";

// Throws kUsage unless `sql` is one expression that gives one value for each row.
void CheckExpression(const std::string& sql);

// The words and quoted names in the expressions that could be columns, each once.
std::vector<std::string> MentionedNames(const ReadOptions& options);

// The name, if the expression is a name and nothing else.
std::optional<std::string> BareName(const std::string& sql);

// For messages: "--compute", "--where", or both.
std::string FlagsOfExpressions(const ReadOptions& options);

// A SELECT of each computed value and then of `carried`, for the rows of `from` that --where keeps.
// `inputs` names the columns of `from`. A computed column whose name is not among them can be used
// in the other expressions.
std::string ExpressionQuery(const std::string& from, const std::vector<std::string>& inputs,
                            const ReadOptions& options, const std::vector<std::string>& carried);

// What the engine says of a transform, without the generated query that it goes on to quote.
std::string EngineComplaint(const Error& error);

}  // namespace partload::transform
