#pragma once

#include "commit/committer.h"

namespace partload::commit {

const Committer& CommitterFor(const Job& job);

}  // namespace partload::commit
