#include "placement/lookups.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "cluster/codes.h"
#include "cluster/copy_table.h"
#include "model/definition.h"
#include "model/references.h"
#include "route/expression.h"

namespace partload::placement {
namespace {

using Endpoints = std::set<std::string>;

// Some SQL, and the servers that would evaluate it.
struct Use {
  std::string user;  // For messages.
  std::string sql;
  std::string database;
  Endpoints endpoints;
  std::string source;  // Of a view: the table whose inserted rows it reads.
  int view = -1;       // As in Binding.
  int shard = 0;
};

std::string FullName(const Table& table) { return table.database + "." + table.name; }

// These spare most tables and views the question whether the user has defined a function.
bool IsKnownBuiltin(const std::string& name) {
  constexpr std::string_view kAggregates[] = {"count", "sum",  "min",       "max",    "avg",
                                              "any",   "uniq", "uniqExact", "argMax", "quantile"};
  const auto is_it = [&](std::string_view aggregate) {
    const std::string_view rest =
        std::string_view(name).substr(std::min(aggregate.size(), name.size()));
    return name.starts_with(aggregate) && (rest.empty() || rest == "State" || rest == "If");
  };
  return name == "rand" || name == "now" || route::IsRepeatable(name + "()") ||
         std::ranges::any_of(kAggregates, is_it);
}

Endpoints EndpointsOf(const Shard& shard) {
  Endpoints endpoints;
  for (const int i : shard.destinations) endpoints.insert(shard.replicas[i].endpoint);
  return endpoints;
}

class LookupFinder {
 public:
  LookupFinder(const cluster::Servers& servers, const Plan& plan, const std::string& entry)
      : servers_(servers), plan_(plan), entry_(entry), copier_(servers, ChangingTables()) {}

  Lookups Run() {
    AddTable("", plan_.recipe.layout);
    for (const FedTable& table : plan_.fed) AddTable(table.key, table.layout);
    for (size_t i = 0; i < plan_.recipe.views.size(); ++i) AddView(static_cast<int>(i));
    // A function's body is one more use, which may call others.
    for (size_t next = 0; next < uses_.size(); ++next) {  // NOLINT(modernize-loop-convert)
      const Use use = uses_[next];
      AddFunctions(use);
      for (const Reference& reference : ReferencesIn(use.sql, use.database)) Bind(use, reference);
    }
    lookups_.copies = copier_.Take();
    return std::move(lookups_);
  }

 private:
  std::set<std::string> ChangingTables() const {
    std::set<std::string> names = {FullName(plan_.recipe.layout.target),
                                   FullName(plan_.recipe.layout.local)};
    for (const FedTable& table : plan_.fed)
      names.insert({FullName(table.layout.target), FullName(table.layout.local)});
    return names;
  }

  Endpoints Holders(const std::string& key) const {
    Endpoints all;
    for (const Shard& shard : FindPlacement(plan_, key)->shards) all.merge(EndpointsOf(shard));
    return all;
  }

  // The servers that INSERT into this table's Distributed one.
  Endpoints Senders(const std::string& key) const {
    if (key.empty()) return {entry_};
    Endpoints all;
    for (const View& view : plan_.recipe.views) {
      if (view.target == key)
        all.merge(view.before_sharding ? Senders(view.source) : Holders(view.source));
    }
    return all;
  }

  void AddDefinition(const Table& table, const std::string& sharding_key, const Endpoints& where) {
    if (!table.engine.ends_with("MergeTree") && !table.distributed() && !table.discards()) return;
    std::vector<std::string> expressions = {sharding_key};
    for (const ColumnDef& column : table.columns) expressions.push_back(column.default_expression);
    for (const Constraint& constraint : Definition::Parse(table.create_query).constraints)
      expressions.push_back(constraint.expression);
    uses_.push_back({FullName(table), Join(expressions, ", "), table.database, where});
  }

  void AddTable(const std::string& key, const Layout& layout) {
    if (layout.target.distributed())
      AddDefinition(layout.target, layout.sharding_key, Senders(key));
    AddDefinition(layout.local, "", Holders(key));
  }

  void AddView(int index) {
    const View& view = plan_.recipe.views[index];
    const Plan source = TablePlan(plan_, view.source).value();
    const Table& read =
        view.before_sharding ? source.recipe.layout.target : source.recipe.layout.local;
    Use use{"the view " + view.name, view.select, view.database(), {}, FullName(read), index};
    if (view.before_sharding) {
      use.endpoints = Senders(view.source);
      uses_.push_back(use);
      return;
    }
    for (const Shard& shard : source.placement.shards) {
      if (view.shards.at(shard.number - 1) == 0) continue;
      use.shard = shard.number;
      use.endpoints = EndpointsOf(shard);
      uses_.push_back(use);
    }
  }

  // The CREATE FUNCTION statements of those that `use` calls.
  void AddFunctions(const Use& use) {
    std::set<std::string> called;
    const std::vector<SqlToken> tokens = TokenizeSql(use.sql);
    for (size_t at = 0; at + 1 < tokens.size(); ++at) {
      const std::string name = tokens[at].Value();
      if (tokens[at].kind != SqlToken::Kind::kSymbol && tokens[at + 1].Is("(") &&
          !IsKnownBuiltin(name))
        called.insert(name);
    }
    if (called.empty()) return;
    for (const std::string& endpoint : use.endpoints) {
      for (const cluster::Row& function : FunctionsOn(endpoint)) {
        if (!called.contains(function[0])) continue;
        const std::string user = "the function " + function[0];
        const auto [known, is_new] = definitions_.emplace(function[0], function[1]);
        if (known->second != function[1])
          throw Error(ErrorKind::kCheck, user + " differs between the servers");
        if (is_new) lookups_.functions.push_back(function[1]);
        if (followed_.emplace(function[0], endpoint).second)
          uses_.push_back({user, function[1], "default", {endpoint}});
      }
    }
  }

  const std::vector<cluster::Row>& FunctionsOn(const std::string& endpoint) {
    const auto [functions, is_new] = functions_.try_emplace(endpoint);
    if (!is_new) return functions->second;
    try {
      functions->second = servers_.Connect(endpoint).Select(
          "SELECT name, create_query FROM system.functions WHERE create_query != ''");
    } catch (const Error& error) {
      // The release has no such functions.
      if (error.server_code() != cluster::kUnknownIdentifier) throw;
    }
    return functions->second;
  }

  void Bind(const Use& use, const Reference& reference) {
    if (reference.kind == Reference::Kind::kTableFunction || reference.full_name() == use.source)
      return;
    for (const std::string& endpoint : use.endpoints) {
      try {
        const Binding binding{reference.lookup_name(), copier_.CopyOf(endpoint, reference),
                              use.view, use.shard};
        const auto known = std::ranges::find_if(lookups_.bindings, [&](const Binding& other) {
          return other.name == binding.name && other.view == use.view && other.shard == use.shard;
        });
        if (known == lookups_.bindings.end()) {
          lookups_.bindings.push_back(binding);
        } else if (known->copy != binding.copy) {
          throw Error(ErrorKind::kCheck, "its rows differ between the servers");
        }
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kCheck && error.kind() != ErrorKind::kOther) throw;
        throw error.As(ErrorKind::kCheck)
            .Within(fmt::format("{} uses {}", use.user, reference.full_name()));
      }
    }
  }

  const cluster::Servers& servers_;
  const Plan& plan_;
  const std::string& entry_;
  cluster::Copier copier_;
  std::vector<Use> uses_;
  std::map<std::string, std::vector<cluster::Row>> functions_;  // By endpoint.
  std::map<std::string, std::string> definitions_;              // By function.
  std::set<std::pair<std::string, std::string>> followed_;      // Functions, with an endpoint.
  Lookups lookups_;
};

}  // namespace

Lookups CopyLookups(const cluster::Servers& servers, const Plan& plan, const std::string& entry) {
  return LookupFinder(servers, plan, entry).Run();
}

}  // namespace partload::placement
