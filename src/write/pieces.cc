#include "write/pieces.h"

#include <algorithm>
#include <map>

namespace partload::write {
namespace {

// The engine keeps the parts of one block open together.
constexpr size_t kMostBucketsInPiece = 1000;

// How many of the first buckets make one piece.
size_t BucketsOfPiece(std::span<const route::RoutedRows> buckets, const PartWriter& writer) {
  const route::RoutedRows& first = buckets.front();
  // A piece whose blocks the writer joins must fit one block, or a bucket would be cut in two.
  const uint64_t most_bytes =
      std::min(writer.PieceBytes(), first.join_bytes == 0 ? UINT64_MAX : first.join_bytes / 2);
  uint64_t bytes = 0;
  size_t count = 0;
  for (const route::RoutedRows& rows : buckets) {
    bytes += rows.bytes();
    if (rows.shard != first.shard || !rows.select.empty() || bytes > most_bytes ||
        count == kMostBucketsInPiece || writer.TakesWhole(rows)) {
      break;
    }
    ++count;
  }
  return std::max<size_t>(count, 1);
}

route::RoutedRows Joined(std::span<const route::RoutedRows> buckets) {
  const route::RoutedRows& first = buckets.front();
  if (buckets.size() == 1) return first;
  route::RoutedRows piece{
      .shard = first.shard, .fields = first.fields, .join_bytes = first.join_bytes};
  for (const route::RoutedRows& rows : buckets) {
    piece.rows += rows.rows;
    piece.row_bytes = std::max(piece.row_bytes, rows.row_bytes);
  }
  piece.produce = [buckets](const route::ByteSink& consume) {
    for (const route::RoutedRows& rows : buckets) rows.produce(consume);
  };
  return piece;
}

}  // namespace

route::Round PiecesOf(const route::Round& round, const PartWriter& writer) {
  std::map<int, size_t> turns;  // By shard.
  std::multimap<size_t, route::RoutedRows> by_turn;
  for (std::span<const route::RoutedRows> rest = round; !rest.empty();) {
    const size_t count = BucketsOfPiece(rest, writer);
    by_turn.emplace(turns[rest.front().shard]++, Joined(rest.first(count)));
    rest = rest.subspan(count);
  }
  route::Round pieces;
  for (auto& [turn, piece] : by_turn) pieces.push_back(std::move(piece));
  return pieces;
}

}  // namespace partload::write
