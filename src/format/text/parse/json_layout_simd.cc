#include <cstring>

#include "format/text/parse/json_layout.h"

#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "format/text/parse/json_layout_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace partload::format::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Form = types::Value::Form;
using Tag = hn::CappedTag<int8_t, 32>;

HWY_INLINE hn::Vec<Tag> Load(const char* at) {
  return hn::LoadU(Tag(), reinterpret_cast<const int8_t*>(at));
}
HWY_INLINE hn::Vec<Tag> All(int byte) { return hn::Set(Tag(), static_cast<int8_t>(byte)); }

// These two may return a place a little past `end`.
HWY_INLINE const char* FindInString(const char* at, const char* end) {
  for (; at < end; at += hn::Lanes(Tag())) {
    const auto bytes = Load(at);
    const auto control = hn::Eq(hn::And(bytes, All(0xE0)), All(0));
    const intptr_t found = hn::FindFirstTrue(
        Tag(), hn::Or(control, hn::Or(hn::Eq(bytes, All('"')), hn::Eq(bytes, All('\\')))));
    if (found >= 0) return at + found;
  }
  return end;
}

HWY_INLINE const char* FindTokenEnd(const char* at, const char* end) {
  for (; at < end; at += hn::Lanes(Tag())) {
    const auto bytes = Load(at);
    const auto brackets = hn::Gt(hn::Or(bytes, All(0x20)), All('z'));
    const intptr_t found = hn::FindFirstTrue(
        Tag(), hn::Or(brackets, hn::Or(hn::Lt(bytes, All('-')), hn::Eq(bytes, All(':')))));
    if (found >= 0) return at + found;
  }
  return end;
}

HWY_INLINE bool Same(const char* a, const char* b, size_t size) {
  for (size_t i = 0; i < size; i += hn::Lanes(Tag())) {
    const intptr_t found = hn::FindFirstTrue(Tag(), hn::Ne(Load(a + i), Load(b + i)));
    if (found >= 0) return i + found >= size;
  }
  return true;
}

// Returns the end of the value at `at`, or null.
HWY_INLINE const char* TakeValue(const char* at, const char* end, types::Value& value) {
  if (*at == '"') {
    Form form = Form::kString;
    const char* stop = FindInString(at + 1, end);
    for (; stop < end && *stop == '\\'; stop = FindInString(stop + 2, end)) {
      if (static_cast<unsigned char>(stop[1]) < ' ') return nullptr;
      form = Form::kField;
    }
    if (stop >= end || *stop != '"') return nullptr;
    value = {form, std::string_view(at + 1, stop - at - 1)};
    return stop + 1;
  }
  const char* stop = FindTokenEnd(at, end);
  value = {Form::kToken, std::string_view(at, stop - at)};
  if (static_cast<unsigned char>(*at - '0') < 10 || *at == '-') return stop;
  if (value.text == "true" || value.text == "false") return stop;
  if (value.text != "null") return nullptr;
  value = {Form::kNull};
  return stop;
}

}  // namespace

bool MatchJsonLayoutHere(std::string_view row, const JsonLayout& layout, types::Value* values) {
  const char* at = row.data();
  const char* end = at + row.size();
  const char* gap = layout.gaps.data();
  const uint32_t* size = layout.gap_sizes.data();
  for (const uint32_t* last = size + layout.gap_sizes.size() - 1; size != last; gap += *size++) {
    if (end - at <= *size || !Same(at, gap, *size)) return false;
    at = TakeValue(at + *size, end, *values++);
    if (at == nullptr) return false;
  }
  return end - at == *size && Same(at, gap, *size);
}

}  // namespace partload::format::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace partload::format {

HWY_EXPORT(MatchJsonLayoutHere);

bool MatchJsonLayout(std::string_view row, const JsonLayout& layout, types::Value* values) {
  return HWY_DYNAMIC_DISPATCH(MatchJsonLayoutHere)(row, layout, values);
}

}  // namespace partload::format
#endif
