// Inputs that are URLs: s3://, http:// and https://.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/batch.h"
#include "model/options.h"
#include "source/file_filter.h"
#include "source/net/s3.h"
#include "source/source.h"

namespace partload::source {

bool IsUrl(std::string_view text);

// Puts what the inputs' names leave out into `secrets`. Throws kUsage if nothing matches, or if
// the server refuses the credentials; kTemporary if it took them earlier in this process. The right
// to read is tried only on what `chooser` wants, but the result has the other inputs too.
std::vector<Input> ListUrl(const std::string& argument, const FileChooser& chooser,
                           Secrets& secrets, const Patience& patience,
                           const OnObject& on_object = {});

std::optional<Input> RestatUrl(const Input& input, const Secrets& secrets,
                               const Patience& patience);

std::unique_ptr<Source> OpenUrl(const Input& input, const Secrets& secrets,
                                const Patience& patience);

// `url` without a user and password. A query string is replaced by a fingerprint of the parameters
// that choose the data, so a URL that is signed again keeps its name.
std::string PublicUrl(const std::string& url);

}  // namespace partload::source
