// From the names that a user gives to inputs, and from an input to its bytes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/retry.h"
#include "model/batch.h"
#include "model/options.h"
#include "source/source.h"

namespace partload::source {

// Expands files, globs, folders, URLs and "-", in order and without repeats; `secrets.query` gives
// one input. Moves credentials out of the names into `secrets`. Throws kUsage for an argument
// that matches nothing. Tells `notify` of the side files that it leaves out. Runs in the
// coordinator.
std::vector<Input> ListInputs(const std::vector<std::string>& arguments, const ReadOptions& options,
                              Secrets& secrets, const Patience& patience = {.retries = 3},
                              const Notify& notify = {});

// Whether one of those arguments means standard input.
bool IsStandardInput(const std::string& argument);

// What may be stored or shown of one of those arguments: a URL loses its credentials.
std::string PublicArgument(const std::string& argument);

// The input as it is now, or nothing if it is gone.
std::optional<Input> Restat(const Input& input, const Secrets& secrets,
                            const Patience& patience = {.retries = 3});

// Throws kCheck if the input is gone, or is known to have changed.
std::unique_ptr<Source> OpenSource(const Input& input, const Secrets& secrets,
                                   const Patience& patience);

}  // namespace partload::source
