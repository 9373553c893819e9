#include "ordering/history.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <vector>

#include <catch2/catch_test_macros.hpp>

namespace culvert::detail {
namespace {

constexpr std::size_t stream_count = 4;
constexpr Interval extent{1000, 1024};

/// For each stream, the last tick that is known to come first.
using Knowledge = std::array<Tick, stream_count>;

/// Keeps every operation, and answers by looking at each.
struct Oracle {
  struct Operation {
    Interval bytes;
    UseKind kind;
    Mark mark;
    Knowledge after;
  };

  static bool conflict(const Operation& earlier, Interval bytes, UseKind kind) {
    if (earlier.kind == UseKind::unordered || kind == UseKind::unordered) return false;
    return earlier.bytes.overlaps(bytes) && (earlier.kind == UseKind::write || kind == UseKind::write);
  }

  [[nodiscard]] const Operation& at(const Mark& mark) const {
    return *std::ranges::find(operations, mark, &Operation::mark);
  }

  void learn(Knowledge& known, const MarkSet& waits) const {
    for (const Mark& wait : waits) {
      for (std::size_t id = 0; id < stream_count; ++id) known[id] = std::max(known[id], at(wait).after[id]);
    }
  }

  /// Whether an operation that `matters` is neither finished nor known to come first.
  template <class Predicate>
  [[nodiscard]] bool misses(const Knowledge& known, Predicate matters) const {
    return std::ranges::any_of(operations, [&](const Operation& earlier) {
      return matters(earlier) && !earlier.mark.finished() && earlier.mark.tick > known[earlier.mark.clock->id()];
    });
  }

  std::vector<Operation> operations;
};

/// What is wrong with the History's answers over one random program; empty if nothing.
std::string fault_in_program(unsigned seed) {
  std::minstd_rand random(seed);
  const auto below = [&](std::size_t bound) { return (random() >> 4) % bound; };
  std::deque<Clock> clocks;
  for (std::size_t id = 0; id < stream_count; ++id) clocks.emplace_back(id);
  std::array<Knowledge, stream_count> known{};
  History history(extent);
  Oracle oracle;

  for (int step = 0; step < 60; ++step) {
    const std::size_t id = below(stream_count);
    const std::uint64_t begin = extent.begin + below(extent.size());
    const Interval bytes = below(5) == 0 ? extent : Interval{begin, begin + 1 + below(extent.end - begin)};
    const UseKind kind =
        std::array{UseKind::read, UseKind::read, UseKind::write, UseKind::write, UseKind::unordered}[below(5)];

    MarkSet waits;
    history.conflicts(bytes, kind, &clocks[id], waits);
    for (const Mark& wait : waits) {
      if (!Oracle::conflict(oracle.at(wait), bytes, kind) || !wait.holds_up(&clocks[id])) return "a needless wait";
    }
    oracle.learn(known[id], waits);
    if (oracle.misses(known[id], [&](const auto& earlier) { return Oracle::conflict(earlier, bytes, kind); })) {
      return "a missing wait";
    }

    MarkSet users;
    history.users(bytes, nullptr, users);
    Knowledge before_free{};
    oracle.learn(before_free, users);
    if (oracle.misses(before_free, [&](const auto& earlier) { return earlier.bytes.overlaps(bytes); })) {
      return "a user left out";
    }

    const Mark mark{&clocks[id], ++known[id][id]};
    history.note(bytes, kind, mark);
    oracle.operations.push_back({bytes, kind, mark, known[id]});

    // When an operation finishes, so has all that it waited for.
    if (below(6) != 0) continue;
    const Knowledge& finished = oracle.operations[below(oracle.operations.size())].after;
    for (Clock& clock : clocks) clock.complete(finished[clock.id()]);
  }
  return {};
}

}  // namespace

TEST_CASE("A History asks for every wait that is needed, and no other") {
  for (unsigned seed = 1; seed <= 1000; ++seed) {
    const std::string fault = fault_in_program(seed);
    CAPTURE(seed, fault);
    REQUIRE(fault.empty());
  }
}

TEST_CASE("A History forgets finished ranges") {
  Clock clock(0);
  History history({0, 100'000});
  for (Tick tick = 1; tick < 100'000; ++tick) {
    history.note({tick, tick + 1}, UseKind::write, {&clock, tick});
    clock.complete(tick - 1);
  }
  CHECK(history.part_count() < 200);
  CHECK(history.holds_up(nullptr));
  CHECK_FALSE(history.holds_up(&clock));
}

TEST_CASE("A History joins the ranges under a read once their writes have finished") {
  Clock writer(0);
  Clock reader(1);
  History history({0, 100});
  for (Tick tick = 1; tick <= 50; ++tick) history.note({tick, tick + 1}, UseKind::write, {&writer, tick});
  history.note({1, 60}, UseKind::read, {&reader, 1});
  CHECK(history.part_count() == 51);
  writer.complete(50);
  history.note({1, 60}, UseKind::read, {&reader, 2});
  CHECK(history.part_count() == 1);
}

TEST_CASE("A MarkSet keeps the latest Mark of each of many streams, in any order") {
  std::deque<Clock> clocks;
  std::vector<Mark> latest(101);
  for (std::size_t id = 0; id < latest.size(); ++id) latest[id] = {&clocks.emplace_back(id), 3};
  MarkSet marks;
  for (const Tick tick : {2, 3, 1}) {
    for (std::size_t step = 0; step < clocks.size(); ++step) marks.add({&clocks[step * 37 % clocks.size()], tick});
  }
  CHECK(std::vector(marks.begin(), marks.end()) == latest);
}

TEST_CASE("Every use waits for the birth of its memory, and for nothing from an earlier life") {
  Clock allocating(0);
  Clock earlier(1);
  History history(extent);
  history.note({1002, 1004}, UseKind::write, {&earlier, 1});
  history.restart(extent, {&allocating, 5});
  for (const UseKind kind : {UseKind::read, UseKind::write, UseKind::unordered}) {
    MarkSet waits;
    history.conflicts(extent, kind, nullptr, waits);
    CHECK(std::vector(waits.begin(), waits.end()) == std::vector{Mark{&allocating, 5}});
  }
}

}  // namespace culvert::detail
