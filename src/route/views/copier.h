// Feeds the views that only copy their table's rows, as into another order, without the engine.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/plan.h"
#include "route/views/feed.h"

namespace partload::route {

class Copier {
 public:
  // `source` is the layout of the table that the views read, pinned if the rows are of one shard.
  // It and `plan` outlive the copier. The rows wait in `folder`.
  Copier(const Plan& plan, const Layout& source, std::string folder);

  // A feed without rows, if the view's table would store the source's blocks just as the view gives
  // them, and can tell each row's shard by itself. The source must route repeatably.
  std::optional<Feed> WayOf(const View& view) const;
  // Gives such a feed its rows.
  void Take(Feed way);

  void Append(const types::Block& block);
  // They outlive the copier.
  std::vector<Feed> Finish() { return std::move(feeds_); }

 private:
  class Blocks;

  bool KeepsRows(const View& view, const Table& target) const;

  const Plan& plan_;
  const Layout& source_;
  const std::string folder_;
  std::shared_ptr<Blocks> blocks_;  // Null until a feed is taken. All the feeds share them.
  std::vector<Feed> feeds_;
};

}  // namespace partload::route
