// Looks at every value of CSV, TSV or JSON.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "format/target.h"
#include "format/text/binding.h"
#include "source/decoded_stream.h"
#include "survey/findings.h"

namespace partload::survey {

struct TextSurvey {
  const format::Target& target;  // Without columns.
  // Whether a column's type is of interest. One that the input does not name has a `place`.
  std::function<bool(const std::string& name, std::optional<size_t> place)> wanted;
  uint64_t most_bytes = UINT64_MAX;  // It stops once it has read about so many stored bytes.
};

// Throws kBadInput for more bad rows than the target's options allow.
void SurveyText(const TextSurvey& survey, const format::TextSlice& slice,
                source::DecodedStream& stream, Findings& findings);

}  // namespace partload::survey
