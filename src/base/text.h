// Small string helpers. Letter case means ASCII letter case.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace partload {

std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
bool Contains(std::string_view text, std::string_view piece);

// Keeps empty pieces; gives none for empty text.
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& pieces, std::string_view separator);

// "a, b, c and 97 more"
std::string ListNames(const std::vector<std::string>& names);

// The whole of `text` as a decimal number.
std::optional<uint64_t> ParseUnsigned(std::string_view text);

// "; did you mean X?" for the candidate nearest to `word`, or "" when none is near.
std::string Suggest(std::string_view word, const std::vector<std::string>& candidates);

// 32 hex digits. Stable between releases, because journals store them.
std::string Fingerprint(std::string_view bytes);

// From the operating system's generator.
uint64_t RandomNumber();
std::string RandomHex(size_t digits);

}  // namespace partload
