#include "source/file_filter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <fnmatch.h>
#include <pcre2.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "source/glob.h"

namespace partload::source {
namespace {

// Patterns for fnmatch(), in lower case. None matches a name such as manifest.csv.
constexpr const char* kSideFiles[] = {"*manifest",
                                      "manifest.json",
                                      "manifest-files.json",
                                      "manifest-summary.json",  // Redshift, DynamoDB
                                      "*.metadata",
                                      "*.metadata.json",
                                      "metadata",
                                      "*-metadata",
                                      "prelude.json",  // Athena, mongodump, mydumper
                                      "*.sql",
                                      "*.sql.gz",
                                      "*.sql.zst",
                                      "*.ddl",
                                      "toc.dat",  // mysqldump, pg_dump
                                      "*.fmt",
                                      "*.ctl",
                                      "*.avsc",  // bcp, SQL*Loader, Sqoop
                                      "*.crc",
                                      "*.md5",
                                      "*.sha1",
                                      "*.sha256",
                                      "md5sums",
                                      "sha256sums",
                                      "readme",
                                      "readme.txt",
                                      "license",
                                      "license.txt",
                                      "*.md",
                                      "*.pdf"};

}  // namespace

bool IsSideFile(std::string_view name) {
  const std::string lower = Lower(name);
  return std::ranges::any_of(
      kSideFiles, [&](const char* pattern) { return fnmatch(pattern, lower.c_str(), 0) == 0; });
}

WholePattern::WholePattern(const std::string& pattern) {
  int error = 0;
  size_t offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                                   PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_MATCH_INVALID_UTF,
                                   &error, &offset, nullptr);
  if (code == nullptr) {
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(error, reason, sizeof reason);
    throw Error(ErrorKind::kUsage,
                fmt::format("the regular expression {} is wrong at character {}: {}", pattern,
                            offset + 1, reinterpret_cast<const char*>(reason)));
  }
  code_.reset(code, pcre2_code_free);
}

bool WholePattern::Matches(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const int result =
      pcre2_match(static_cast<pcre2_code*>(code_.get()), reinterpret_cast<PCRE2_SPTR>(text.data()),
                  text.size(), 0, 0, data.get(), nullptr);
  if (result < PCRE2_ERROR_NOMATCH) {
    throw Error(ErrorKind::kUsage, fmt::format("a regular expression is too costly for {}", text));
  }
  return result >= 0;
}

bool FileChooser::IsAside(std::string_view argument, const std::string& path) const {
  const std::string name = BaseName(path);
  if (!IsSideFile(name) || argument.ends_with(path) || path.starts_with("http://") ||
      path.starts_with("https://") || !filter_.suffix.empty() || !filter_.pattern.empty()) {
    return false;
  }
  return std::ranges::none_of(ExpandBraces(std::string(argument)), [&](const std::string& each) {
    const std::string last = BaseName(each);
    return IsSideFile(last) && fnmatch(last.c_str(), name.c_str(), 0) == 0;
  });
}

bool FileChooser::Wants(std::string_view argument, const std::string& path) const {
  if (IsAside(argument, path)) return false;
  if (!filter_.recursive && path.starts_with(argument) &&
      path.find('/', argument.size() + 1) != std::string::npos) {
    return false;
  }
  if (!path.ends_with(filter_.suffix)) return false;
  if (filter_.pattern.empty() || pattern_.Matches(BaseName(path))) return true;
  // A pattern for the whole path starts with the folder, which in a bucket has no host before it.
  const size_t scheme = path.find("://");
  const size_t start = scheme == std::string::npos ? 0 : path.find('/', scheme + 3);
  return filter_.pattern.find('/') != std::string::npos && start != std::string::npos &&
         pattern_.Matches(path.substr(start));
}

}  // namespace partload::source
