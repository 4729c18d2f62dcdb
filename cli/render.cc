#include "cli/render.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "cli/help.h"

namespace partload::cli {
namespace {

std::string Painted(const std::string& text, const char* color) {
  return color == nullptr ? text : color + text + "\033[0m";
}

std::string RoundCount(double count) {
  if (count >= 1e9) return fmt::format("{:.2f} billion", count / 1e9);
  if (count >= 1e6) return fmt::format("{:.{}f} million", count / 1e6, count >= 1e7 ? 1 : 2);
  return FormatCount(static_cast<uint64_t>(count));
}

double PerSecond(uint64_t amount, Duration elapsed) {
  return static_cast<double>(amount) * 1000 /
         static_cast<double>(std::max<int64_t>(1, elapsed.count()));
}

// The tables that the views of this one feed, each above those that it feeds in turn.
std::string RenderViews(const Plan& plan, const std::string& key, const std::string& indent) {
  std::string out;
  std::set<std::string> drawn;  // An inner table may have a key for each shard.
  for (const View& view : plan.recipe.views) {
    if (view.source != key || !drawn.insert(view.name).second) continue;
    const std::string label = LabelOf(plan, view.target);
    out += fmt::format("{}-> {} ({})\n", indent, label,
                       label == view.name ? "the view's inner table" : "through " + view.name);
    out += RenderViews(plan, view.target, indent + "   ");
  }
  return out;
}

}  // namespace

std::string RenderTable(const std::vector<std::vector<std::string>>& rows, size_t left) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string out;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (i < left ? row[i] + padding : padding + row[i]) + "   ";
    }
    out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return out;
}

std::string RenderCheck(const Check& check, bool color) {
  constexpr size_t kIndent = 21;
  constexpr std::array kWords = {"ok  ", "warn", "FAIL"};
  constexpr std::array kColors = {kGreen, kYellow, kRed};
  const auto level = static_cast<size_t>(check.level);
  return fmt::format("{}  {:<14} {}\n",
                     Painted(kWords.at(level), color ? kColors.at(level) : nullptr), check.id,
                     Wrap(check.message + (check.fix.empty() ? "" : "\n" + check.fix), kIndent));
}

std::string RenderOutline(const Plan& plan, const job::Outline& outline) {
  constexpr size_t kMostListed = 20;
  // A query, a pipe and a lake table have no size.
  const std::string amount =
      outline.bytes == 0 && !outline.labels.empty()
          ? FormatCount(outline.labels.size(), "input")
          : fmt::format("{}, {},", FormatCount(outline.labels.size(), "file"),
                        FormatSize(outline.bytes));
  std::string out =
      fmt::format("\nWould load {} with {}", amount, FormatCount(outline.workers, "worker"));
  if (outline.estimated_parts > 0)
    out += ", in about " + FormatCount(outline.estimated_parts, "part");
  out += ":\n";
  for (size_t i = 0; i < std::min(outline.labels.size(), kMostListed); ++i) {
    out += "  " + outline.labels[i] + "\n";
  }
  if (outline.labels.size() > kMostListed) {
    out += fmt::format("  and {} more\n", FormatCount(outline.labels.size() - kMostListed));
  }
  if (!plan.fed.empty()) out += "\n" + LabelOf(plan, "") + "\n" + RenderViews(plan, "", "  ");
  if (!plan.recipe.stages_rows()) return out;
  std::vector<std::vector<std::string>> rows = {{"shard", "weight", "server", "by"}};
  for (const Shard& shard : plan.placement.shards) {
    for (const int i : shard.destinations) {
      const Replica& replica = shard.replicas[i];
      const auto store = outline.stores.find({shard.number, i});
      rows.push_back({std::to_string(shard.number), std::to_string(shard.weight), replica.endpoint,
                      store == outline.stores.end() ? "INSERT" : store->second->description()});
    }
  }
  return out + "\n" + RenderTable(rows, 4);
}

std::vector<std::string> RenderProgress(const job::Progress& progress, Duration elapsed) {
  const double rate = PerSecond(progress.bytes_read, elapsed);
  const uint64_t total = progress.bytes_total;
  const bool committing = progress.phase == job::Progress::Phase::kCommit;
  // A query and a lake table have only rows to count.
  const bool sized = total > 0 || progress.bytes_read > 0;
  std::string read =
      fmt::format("read    {} rows", RoundCount(static_cast<double>(progress.rows_read)));
  if (sized) read += ", " + FormatSize(progress.bytes_read);
  if (total > 0) {
    // The load is whole only when the summary says so.
    read += fmt::format(" of {}   {}%", FormatSize(total),
                        std::min<uint64_t>(99, progress.bytes_read * 100 / total));
  }
  read +=
      fmt::format("   {}/s", sized ? FormatSize(static_cast<uint64_t>(rate))
                                   : RoundCount(PerSecond(progress.rows_read, elapsed)) + " rows");
  if (total > progress.bytes_read && rate > 0) {
    const double seconds = static_cast<double>(total - progress.bytes_read) / rate;
    read += "   ETA " + FormatDuration(Duration(static_cast<int64_t>(seconds * 1000)));
  }
  std::string parts = fmt::format("parts   {} built, {} staged", FormatCount(progress.parts_built),
                                  FormatCount(progress.parts_staged));
  if (committing) {
    parts += fmt::format(", {} of {} attached", FormatCount(progress.parts_attached),
                         FormatCount(progress.parts_to_attach));
  }
  if (!progress.waiting_on.empty())
    parts = fmt::format("{:<50} waiting on: {}", parts, progress.waiting_on);
  if (progress.rows_spilled == 0) return {read, parts};
  const uint64_t written = std::min(progress.rows_unspilled, progress.rows_spilled);
  return {
      read,
      fmt::format("write   {} of {} spilled rows   {}%", RoundCount(static_cast<double>(written)),
                  RoundCount(static_cast<double>(progress.rows_spilled)),
                  written * 100 / progress.rows_spilled),
      parts};
}

std::string RenderShards(const job::Summary& summary) {
  std::vector<std::vector<std::string>> rows = {
      {"shard", "rows", std::string(TraitsOf(summary.method).pieces), "size"}};
  job::ShardTotal sum;
  const auto add = [&](const std::string& name, const job::ShardTotal& total) {
    rows.push_back(
        {name, FormatCount(total.rows), FormatCount(total.parts), FormatSize(total.bytes)});
  };
  for (const job::ShardTotal& total : summary.shards) {
    add(std::to_string(total.shard), total);
    sum = {0, sum.rows + total.rows, sum.parts + total.parts, sum.bytes + total.bytes};
  }
  add("total", sum);
  return RenderTable(rows, 1);
}

std::string RenderFedTables(const job::Summary& summary) {
  std::vector<std::vector<std::string>> rows = {{"fed by views", "rows", "parts", "size"}};
  for (const job::FedTotal& total : summary.fed) {
    rows.push_back(
        {total.table, FormatCount(total.rows), FormatCount(total.parts), FormatSize(total.bytes)});
  }
  return RenderTable(rows, 1);
}

std::string RenderReplacements(const job::Summary& summary) {
  std::vector<std::vector<std::string>> rows = {{"partition", "old rows", "new rows"}};
  for (const commit::Replacement& each : summary.replacements) {
    rows.push_back({each.partition_id, FormatCount(each.old_rows), FormatCount(each.new_rows)});
  }
  return RenderTable(rows, 1);
}

std::string RenderAccount(const job::Summary& summary) {
  const RowCounts& rows = summary.rows;
  std::string out =
      fmt::format("Read {}, rejected {}", FormatCount(rows.read), FormatCount(rows.rejected));
  if (rows.filtered > 0) out += ", filtered out " + FormatCount(rows.filtered);
  if (rows.collapsed > 0) out += ", collapsed by the table's engine " + FormatCount(rows.collapsed);
  if (rows.expired > 0) out += ", expired by TTL " + FormatCount(rows.expired);
  if (rows.rounded_values > 0) out += ". Rounded " + FormatCount(rows.rounded_values, "value");
  return out + ".";
}

std::string RenderOutcome(const job::Summary& summary) {
  const std::string skipped = FormatCount(summary.files_skipped, "file");
  if (summary.already_loaded) {
    return fmt::format("Nothing to do: {} already loaded into {}.\n",
                       summary.files_skipped > 0 ? skipped : "job " + summary.job_id,
                       summary.table);
  }
  std::string out =
      fmt::format("Loaded {} into {} in {}", FormatCount(summary.rows_attached, "row"),
                  summary.table, FormatDuration(summary.elapsed));
  if (summary.rows_read_now > 0) {
    out +=
        fmt::format(" ({} rows/s)", RoundCount(PerSecond(summary.rows_read_now, summary.elapsed)));
  }
  out += ".\n" + RenderAccount(summary);
  const auto shards =
      std::ranges::count_if(summary.shards, [](const auto& total) { return total.parts > 0; });
  if (shards > 0) {
    out +=
        fmt::format(" {} {}.", TraitsOf(summary.method).confirmation, FormatCount(shards, "shard"));
  }
  if (summary.files_skipped > 0) out += "\nSkipped " + skipped + " loaded before.";
  if (!summary.rejects_dir.empty())
    out += "\nThe rejected rows are in " + summary.rejects_dir + ".";
  if (!summary.job_id.empty()) out += "\nThis is job " + summary.job_id + ".";
  return out + "\n";
}

std::string RenderLabelled(const std::string& label, const std::string& text, const char* color) {
  const std::string head = fmt::format("{:<6}", label + ":");
  std::string out = Painted(head, color) + " ";
  for (const unsigned char c : text) {
    if (c == '\n') {
      out += "\n" + std::string(head.size() + 1, ' ');
    } else if (c < ' ' && c != '\t') {
      out += fmt::format("\\x{:02x}", c);
    } else {
      out += static_cast<char>(c);
    }
  }
  return out + "\n";
}

}  // namespace partload::cli
