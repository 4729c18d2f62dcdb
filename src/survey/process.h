// Runs a survey in a child process. The engine's memory then goes with it, and a crash on a damaged
// file is an error like any other.
#pragma once

#include <vector>

#include "base/file.h"
#include "survey/survey.h"

namespace partload::survey {

// Records the pipes among the inputs in the request's folder, and notes that in `secrets`, so that
// a load can still read them whole. `pipes` must be kept until it has.
Result RunSurvey(Request request, Secrets& secrets, std::vector<File>& pipes);

// The child's side, which `partload survey` runs.
void ServeSurvey();

}  // namespace partload::survey
