// An aggregate function's state may have several binary forms, and its type names the one in use:
// AggregateFunction(1, sumMap, ...). The engine takes any number there without complaint, and
// ATTACH accepts a part in the wrong form, which then cannot be read.
#pragma once

#include <string>
#include <string_view>

namespace partload::route {

// A server leaves out version 0, but to a CREATE no version means the latest. This spells it out.
std::string PinStateVersions(std::string_view sql);

// Whether `type` has a state in a form other than the first, which is the only one in a Native
// block.
bool HasLaterStateForm(std::string_view type);

// Whether the engine has more than one form for the states of this function.
bool IsVersioned(std::string_view function);

// The first form in `type` that is newer than the engine, as "version 1 of uniq"; or "".
std::string UnknownStateIn(std::string_view type);

}  // namespace partload::route
