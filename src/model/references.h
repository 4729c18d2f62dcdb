// The tables and dictionaries that a piece of SQL names, and how to put others in their place.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace partload {

struct Reference {
  enum class Kind {
    kFrom,           // After FROM or JOIN.
    kIn,             // After IN.
    kArgument,       // The first argument of dictGet, joinGet and their kin.
    kTableFunction,  // It has a name only.
  };

  Kind kind = Kind::kFrom;
  std::string database;
  std::string name;
  bool final = false;
  // Its place in the SQL, with its alias and FINAL.
  size_t begin = 0;
  size_t end = 0;
  std::string alias;

  std::string full_name() const { return database + "." + name; }
  // What a copy is known by: with FINAL, a table has other rows.
  std::string lookup_name() const { return full_name() + (final ? " FINAL" : ""); }
};

// For SQL as a server prints it, where every table has its database. A function's argument that has
// none gets `database`.
std::vector<Reference> ReferencesIn(std::string_view sql, const std::string& database);

// The SQL with each reference replaced by the db.name that `replacement` gives, unless that is "".
// A replaced table keeps its name as an alias, and loses FINAL.
std::string Redirect(std::string_view sql, const std::string& database,
                     const std::function<std::string(const Reference&)>& replacement);

}  // namespace partload
