// One object behind HTTP: its size and version, and reads that survive a broken connection.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "model/batch.h"
#include "model/options.h"
#include "source/net/http.h"
#include "source/source.h"

namespace partload::source {

// Fills in the URL and the credentials, and sends the request. Throws for any status but a
// success, 404 and 416: AccessRefused if the credentials are at fault.
using Fetch = std::function<std::unique_ptr<HttpResponse>(HttpRequest request)>;

// `input` with its size and version as they are now, or nothing if it does not exist.
std::optional<Input> StatObject(Input input, const Fetch& fetch, const Patience& patience);

// The object was readable when it was listed, so its reads take a refusal for a temporary failure.
std::unique_ptr<Source> OpenObject(const Input& input, Fetch fetch, const Patience& patience);

// An ETag without its quotes.
std::string VersionOfTag(std::string_view tag);

// Retries temporary failures, and starts the last one with `label`.
void RetryRemote(const std::string& label, const Patience& patience,
                 const std::function<void()>& attempt);

}  // namespace partload::source
