#include "exporter/http/connection_table.h"

#include <gmock/gmock.h>

#include "exporter/http/http_server.h"

namespace exporter {
namespace {

ConnectionTable::Handle AddClient(ConnectionTable& table, const char* address,
                                  bool is_outsider = false, std::size_t most = 100) {
  const auto added = table.Add({}, address, is_outsider, most);
  if (!added) throw std::runtime_error("it was refused");
  return *added;
}

TEST(ConnectionTable, WhenFullCutsAnOutsiderAndThenTheOldestIdleOneOfTheGreediestAddress) {
  ConnectionTable table;
  const auto modest = AddClient(table, "a");
  const auto being_answered = AddClient(table, "b");
  table.BeginRequest(being_answered);
  const auto older = AddClient(table, "b");
  const auto newer = AddClient(table, "b");
  const auto outsider = AddClient(table, "c", true);
  AddClient(table, "d", false, 5);
  EXPECT_TRUE(outsider->is_cut);
  EXPECT_FALSE(older->is_cut);
  EXPECT_FALSE(table.Add({}, "c", true, 5).has_value());
  AddClient(table, "e", false, 5);
  EXPECT_TRUE(older->is_cut);
  EXPECT_FALSE(modest->is_cut || being_answered->is_cut || newer->is_cut);
}

TEST(ConnectionTable, CutsWhoKeepsItWaitingButNotWhoWaitsForAnAnswer) {
  ConnectionTable table({.first_request = {}, .next_piece = {}});
  const std::string body = "x";
  const auto silent = AddClient(table, "a");
  const auto being_answered = AddClient(table, "a");
  const auto not_reading = AddClient(table, "a");
  const auto between_scrapes = AddClient(table, "a");
  table.BeginRequest(being_answered);
  table.BeginSending(not_reading, body);
  table.EndRequest(between_scrapes);
  table.CutOverdue();
  EXPECT_TRUE(silent->is_cut && not_reading->is_cut);
  EXPECT_FALSE(being_answered->is_cut || between_scrapes->is_cut);
}

TEST(ConnectionTable, FreesTheBodiesOfThoseWhoReadLeastWhenMemoryIsShort) {
  const std::string first(2 * kBodyPiece, 'x');
  const std::string second(2 * kBodyPiece, 'y');
  const std::string third(2 * kBodyPiece, 'z');
  ConnectionTable table({.body_bytes = 2 * first.size(), .hurried_piece = {}});
  const auto steady = AddClient(table, "a");
  const auto sharing = AddClient(table, "a");
  const auto stalled = AddClient(table, "a");
  for (const auto& reader : {steady, sharing}) {
    table.BeginSending(reader, first);
    table.NotePiece(reader);
  }
  table.BeginSending(stalled, second);
  EXPECT_FALSE(stalled->is_cut);
  const auto next = AddClient(table, "a");
  table.BeginSending(next, third);
  EXPECT_TRUE(stalled->is_cut);
  EXPECT_FALSE(steady->is_cut || sharing->is_cut || next->is_cut);
}

}  // namespace
}  // namespace exporter
