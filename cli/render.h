// Events as text for people. Each result is whole lines.
#pragma once

#include <string>
#include <vector>

#include "job/events.h"

namespace partload::cli {

// The first `left` columns are aligned to the left, the others to the right.
std::string RenderTable(const std::vector<std::vector<std::string>>& rows, size_t left);

std::string RenderCheck(const Check& check, bool color);
std::string RenderOutline(const Plan& plan, const job::Outline& outline);

// Two lines. `elapsed` is this run's time so far.
std::vector<std::string> RenderProgress(const job::Progress& progress, Duration elapsed);

std::string RenderShards(const job::Summary& summary);
std::string RenderFedTables(const job::Summary& summary);
std::string RenderReplacements(const job::Summary& summary);
std::string RenderAccount(const job::Summary& summary);  // "Read 10, rejected 0"; no line end.
std::string RenderOutcome(const job::Summary& summary);

// "label: text", with later lines indented to match and control characters made harmless.
std::string RenderLabelled(const std::string& label, const std::string& text, const char* color);

constexpr const char* kRed = "\033[31m";
constexpr const char* kGreen = "\033[32m";
constexpr const char* kYellow = "\033[33m";

}  // namespace partload::cli
