// The settings that our user has on one server, and how to send others in their place.
#pragma once

#include <map>
#include <string>

#include "cluster/http.h"
#include "model/release.h"

namespace partload::cluster {

struct Profile {
  struct Setting {
    std::string value;
    bool changed = false;      // From the release's default.
    bool constrained = false;  // The user may not change it, or only within bounds.
  };

  // Asks the server, in a way that the settings themselves cannot distort.
  static Profile Read(HttpConnection& http);

  // The settings that differ from the release's defaults.
  Settings Changed() const;
  // Whether a statement can run with this value. False for a setting that the server lacks.
  bool Allows(const std::string& name, const std::string& value) const;
  // Whether every kind of statement takes a SETTINGS clause, which no proxy can drop.
  bool takes_clause() const { return release >= Release{22, 4}; }
  // The settings for CREATE and DROP TABLE, under which the server takes any definition that it
  // already has, as it stands.
  Settings ForDefinitions() const;

  std::map<std::string, Setting> settings;
  Release release;
  // On a server that does not take the clause, whether settings arrive as parameters of the URL.
  bool takes_parameters = false;
};

}  // namespace partload::cluster
