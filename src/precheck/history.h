// Warnings for when what the journal remembers may not be what the user means.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/client.h"
#include "journal/journal.h"
#include "model/check.h"
#include "model/plan.h"

namespace partload::precheck {

// "empty-table", if no replica has a row. `skipped` says what is not loaded again, as in "3 files".
std::optional<Check> CheckNotEmptied(const cluster::Servers& servers, const Plan& plan,
                                     const std::string& skipped);

// "copies", if some of `wanted` look like files that the table has loaded under other names.
std::optional<Check> CheckForCopies(journal::Journal& journal, journal::TableKey table,
                                    const std::vector<Input>& wanted);

}  // namespace partload::precheck
