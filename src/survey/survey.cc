#include "survey/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/file.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "base/text.h"
#include "format/batch/cut.h"
#include "format/batch/slices.h"
#include "format/typed/checked_select.h"
#include "source/folder_columns.h"
#include "survey/text.h"
#include "survey/typed.h"
#include "transform/expressions.h"
#include "transform/transform.h"
#include "types/names.h"

namespace partload::survey {
namespace {

constexpr uint64_t kSliceBytes = 32 * kMiB;
constexpr uint64_t kPipeBytes = 64 * kMiB;
constexpr uint64_t kPipeRows = 1'000'000;  // Of a format with types.
constexpr int kUnknownIdentifier = 47;

std::vector<std::string> NamesOf(const std::vector<ColumnDef>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const ColumnDef& column : columns) names.push_back(column.name);
  return names;
}

// The dictionary is a way to store a column, and would only get into an expression's result.
std::string WithoutDictionary(const std::string& name) {
  const types::Type type = types::ParseType(name);
  return type.kind == types::Kind::kLowCardinality ? type.children[0].name : name;
}

// A stream's first rows do not show the NULLs and the digits that later ones will have.
std::string Roomier(const std::string& name, bool json) {
  const types::Type type = types::ParseType(name);
  const types::Type& bare = type.bare();
  if (!bare.children.empty() || (bare.kind == types::Kind::kString && !json)) return name;
  std::string wide = bare.name;
  if (bare.kind == types::Kind::kDecimal && bare.precision <= 38 && bare.scale < 9)
    wide = "Decimal(38, 9)";
  if (bare.kind == types::Kind::kDateTime ||
      (bare.kind == types::Kind::kDateTime64 && bare.scale < 6))
    wide = bare.time_zone.empty() ? "DateTime64(6)" : "DateTime64(6, 'UTC')";
  return "Nullable(" + wide + ")";
}

class Surveyor {
 public:
  Surveyor(const Request& request, const Secrets& secrets)
      : request_(request),
        secrets_(secrets),
        work_dir_(File::OpenToRead(request.work_dir)),
        engine_({.path = format::PathOfDescriptor(work_dir_.fd()) + "/engine"}),
        mentioned_(transform::MentionedNames(request.read)),
        recipe_{.read = request.read} {
    // No server is there to refuse a far year. The load will, if its server does.
    recipe_.layout.version = "999.1";
    recipe_.read.computed.clear();
    recipe_.read.where.clear();
    recipe_.read.round = false;
    recipe_.read.input_columns.clear();
    for (const Computed& computed : request.read.computed) {
      if (std::ranges::count(mentioned_, computed.column) == 0)
        mentioned_.push_back(computed.column);
    }
  }

  Result Run() {
    ReadInputs();
    result_.empty = found_.columns.empty();
    if (result_.empty) return result_;
    if (!found_.has_names) NameByTable();
    const size_t own_columns = found_.columns.size();
    AddFolders();
    std::vector<ColumnDef> columns;
    for (size_t i = 0; i < found_.columns.size(); ++i) {
      const FoundColumn& column = found_.columns[i];
      columns.push_back({column.name, TypeOf(column, i < own_columns ? found_.rows : inputs())});
    }
    if (request_.for_table) FitTypedInputs(columns);
    if (found_.partial_bytes > 0) {
      result_.notes.push_back(fmt::format(
          "the types are from the first {} ({}) of the pipe; a later value that does not fit is a "
          "bad row",
          FormatCount(found_.rows, "row"), FormatSize(found_.partial_bytes)));
    } else if (has_pipe_ && found_.rows > 0 && request_.for_table) {
      result_.notes.push_back("the types are from all " + FormatCount(found_.rows, "row"));
    }
    ApplyExpressions(columns);
    if (request_.for_table) result_.table = std::move(columns);
    return result_;
  }

 private:
  uint64_t inputs() const { return request_.inputs.size(); }

  bool Wanted(const std::string& name) const {
    return request_.for_table || std::ranges::any_of(mentioned_, [&](const std::string& word) {
             return types::NamesMatch(word, name);
           });
  }

  // The names that the columns of an input without a header may turn out to have.
  std::array<std::vector<std::string>, 2> NamesByTable() const {
    const std::vector<std::string> all = format::ColumnsInOrder({request_.table}, {});
    std::vector<std::string> plain = all;
    std::erase_if(plain, [&](const std::string& name) {
      return std::ranges::count(request_.read.computed, name, &Computed::column) > 0;
    });
    return {all, plain};
  }

  bool MayBeWanted(size_t place) const {
    return std::ranges::any_of(names_by_table_, [&](const std::vector<std::string>& names) {
      return place < names.size() && Wanted(names[place]);
    });
  }

  format::ReadContext Context() const {
    return {.recipe = recipe_,
            .secrets = secrets_,
            .engine = engine_,
            .work_dir = request_.work_dir,
            .max_errors = recipe_.read.max_errors,
            .patience = request_.patience};
  }

  void ReadInputs() {
    const std::unique_ptr<format::Batcher> batcher = format::CutInputs(
        recipe_, secrets_, request_.inputs,
        {.batch_bytes = kSliceBytes, .workers = request_.threads, .patience = request_.patience});
    std::vector<Slice> slices;
    while (std::optional<Batch> batch = batcher->Next()) {
      for (Slice& slice : batch->slices) {
        slices.push_back(std::move(slice));
        if (std::ssize(slices) == 4 * request_.threads) Read(std::exchange(slices, {}));
      }
    }
    Read(slices);
  }

  // Side by side, but merged in order, so that the columns keep theirs.
  void Read(const std::vector<Slice>& slices) {
    const format::Target target = format::TargetOf(recipe_);
    std::vector<Findings> each(slices.size());
    std::vector<std::vector<types::Field>> described(slices.size());
    const auto wanted = [this](const std::string& name, std::optional<size_t> place) {
      return Wanted(name) || (place && MayBeWanted(*place));
    };
    const auto read = [&](size_t i) {
      const TextSurvey survey{target, wanted, slices[i].input.repeatable ? UINT64_MAX : kPipeBytes};
      format::ReadContext context = Context();
      context.visit_text = [&](const format::TextSlice& text, source::DecodedStream& stream) {
        SurveyText(survey, text, stream, each[i]);
      };
      described[i] = format::DescribeSlice(context, slices[i]);
    };
    InParallel(slices.size(), read, request_.threads);
    for (size_t i = 0; i < slices.size(); ++i) {
      has_pipe_ |= !slices[i].input.repeatable;
      if (!described[i].empty()) typed_.slices.push_back(slices[i]);
      Declare(described[i], each[i]);
      found_.Merge(each[i]);
    }
  }

  void Declare(const std::vector<types::Field>& fields, Findings& findings) const {
    const std::vector<std::string>& renamed = recipe_.read.columns;
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string& name = i < renamed.size() ? renamed[i] : fields[i].name;
      // pandas saves a dataframe's row numbers so.
      if (name == "-" || name.starts_with("__index_level_")) continue;
      findings.Column(name).Declare(fields[i].type);
      findings.has_names = true;
    }
  }

  // An input without a header has the table's columns, with or without the computed ones, unless
  // the expressions call them c1, c2 and so on.
  void NameByTable() {
    const auto is_mentioned = [&](const FoundColumn& column) {
      return std::ranges::count(mentioned_, column.name) > 0;
    };
    const auto& [all, plain] = names_by_table_;
    const std::vector<std::string>& names = all.size() == found_.columns.size() ? all : plain;
    const bool fits =
        names.size() == found_.columns.size() && std::ranges::none_of(found_.columns, is_mentioned);
    for (size_t i = 0; i < found_.columns.size(); ++i) {
      if (fits) found_.columns[i].name = names[i];
      result_.columns.push_back(found_.columns[i].name);
    }
    if (!request_.for_table) return;
    result_.notes.emplace_back(
        "the input seems to have no header; name its columns with --columns, or pass --header yes");
  }

  void AddFolders() {
    const Writing writing({}, false);
    const types::NameMatcher matcher(found_.Names());
    for (const Input& input : request_.inputs) {
      for (const auto& [key, text] : source::FolderColumns(input, recipe_.read)) {
        using Form = types::Value::Form;
        if (matcher.Find(key)) continue;
        found_.Column(key).values.Add({text == "\\N" ? Form::kNull : Form::kField, text}, writing);
      }
    }
  }

  std::string TypeOf(const FoundColumn& column, uint64_t places) {
    if (!Wanted(column.name)) return "String";
    if (column.values.has_ambiguous_dates()) {
      result_.notes.push_back(
          fmt::format("column {} stays text, because its dates could have the day or the month "
                      "first; say which with --date-format dmy or --date-format mdy",
                      column.name));
    }
    std::vector<std::string> types = column.declared;
    if (types.empty() || !column.values.empty()) types.push_back(column.values.Type(places));
    try {
      return CommonType(engine_, types);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOther) throw;
      throw Error(ErrorKind::kBadInput,
                  fmt::format("the inputs give column {} types that no one type holds: {}",
                              column.name, Join(types, " and ")),
                  "load them one kind at a time");
    }
  }

  void FitTypedInputs(std::vector<ColumnDef>& columns) {
    // Running a query twice would cost its source twice as much.
    if (typed_.slices.empty() || found_.rows > 0 || !secrets_.query.empty()) return;
    format::ReadContext context = Context();
    context.threads = request_.threads;
    context.row_limit = has_pipe_ ? kPipeRows : 0;
    if (FitTypesToRows(context, typed_, columns)) return;
    result_.notes.push_back(fmt::format("the types are from the pipe's own, and its first {}",
                                        FormatCount(kPipeRows, "row")));
  }

  // Finds the inputs that the expressions name, and puts the computed columns among `columns`.
  void ApplyExpressions(std::vector<ColumnDef>& columns) {
    const std::vector<std::string> names = NamesOf(columns);
    const auto matches = types::NameMatcher(names).FindEach(mentioned_);
    const bool roomy = request_.stream || (found_.partial_bytes > 0 && !request_.for_table);
    for (size_t i = 0; i < mentioned_.size(); ++i) {
      if (!matches[i]) continue;
      const FoundColumn& found = found_.columns[*matches[i]];
      result_.empty |= !request_.for_table && found.values.empty() && found.declared.empty();
      const std::string type = WithoutDictionary(columns[*matches[i]].type);
      result_.input_columns.push_back(
          {mentioned_[i], roomy ? Roomier(type, found_.has_json) : type});
    }
    if (!request_.read.has_expressions() || result_.empty) return;
    const std::vector<types::Field> values = DescribeExpressions(names);
    const std::vector<ColumnDef> own = columns;
    const types::NameMatcher matcher(names);
    for (size_t i = 0; i < request_.read.computed.size(); ++i) {
      const Computed& computed = request_.read.computed[i];
      const std::optional<std::string> bare = transform::BareName(computed.expression);
      const std::optional<size_t> source = bare ? matcher.Find(*bare) : std::nullopt;
      ColumnDef column{computed.column, source ? own[*source].type
                                        : bare == transform::kFileColumn
                                            ? "LowCardinality(String)"
                                            : CommonType(engine_, {values[i].type})};
      // A column that is only renamed gives up its place.
      std::optional<size_t> place = matcher.Find(computed.column);
      if (!place && source && columns[*source] == own[*source]) place = source;
      (place ? columns[*place] : columns.emplace_back()) = std::move(column);
    }
  }

  // The first fields are the computed values.
  std::vector<types::Field> DescribeExpressions(const std::vector<std::string>& names) {
    std::vector<types::Field> fields;
    fields.reserve(result_.input_columns.size() + 1);
    for (const ColumnDef& column : result_.input_columns)
      fields.push_back({column.name, column.type});
    std::vector<std::string> inputs = NamesOf(result_.input_columns);
    if (std::ranges::count(inputs, transform::kFileColumn) == 0) {
      fields.push_back({transform::kFileColumn, "String"});
      inputs.emplace_back(transform::kFileColumn);
    }
    format::CheckedSelect select(
        engine_, {.options = {.settings = transform::QuerySettings(request_.read)}}, 1);
    const std::string from = fmt::format("null({})", SqlString(format::StructureOf(fields)));
    try {
      const std::string query =
          transform::ExpressionQuery(from, inputs, request_.read, {transform::kFileColumn});
      select.connection().Execute(query);
      return select.Describe("(" + query + ")");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOther) throw;
      const std::string flags = transform::FlagsOfExpressions(request_.read);
      std::vector<std::string> typed;
      typed.reserve(result_.input_columns.size());
      for (const ColumnDef& column : result_.input_columns)
        typed.push_back(column.name + " is " + column.type);
      throw Error(
          ErrorKind::kUsage, fmt::format("{}: {}", flags, transform::EngineComplaint(error)),
          error.server_code() == kUnknownIdentifier ? "the input's columns are " + ListNames(names)
          : typed.empty()                           ? ""
                                                    : "in the input, " + ListNames(typed),
          error.server_code());
    }
  }

  const Request& request_;
  const Secrets& secrets_;
  const File work_dir_;
  const engine::Engine engine_;
  std::vector<std::string> mentioned_;  // In the expressions, or as a computed column.
  Recipe recipe_;                       // Without columns, so that detection finds the input's.
  const std::array<std::vector<std::string>, 2> names_by_table_ = NamesByTable();
  Findings found_;
  Batch typed_;
  bool has_pipe_ = false;
  Result result_;
};

}  // namespace

Result Survey(const Request& request, const Secrets& secrets) {
  return Surveyor(request, secrets).Run();
}

}  // namespace partload::survey
