#include "random/effects.hpp"

#include <algorithm>

namespace culvert::test::random {
namespace {

using Kind = Effect::Kind;

bool overlaps_any(const Span& span, const std::vector<Span>& others) {
  return std::ranges::any_of(others, [&](const Span& other) {
    return span.memory && span.memory == other.memory && span.first < other.first + other.count &&
           other.first < span.first + span.count;
  });
}

/// What is behind the gate.
struct Waiting {
  std::set<Line> lines;
  std::vector<Span> reads{};
  std::vector<Span> writes{};

  [[nodiscard]] bool conflicts(const Effect& effect) const {
    return overlaps_any(effect.source, writes) || overlaps_any(effect.target, writes) ||
           overlaps_any(effect.target, reads) ||
           std::ranges::any_of(effect.inner, [&](const Effect& inner) { return conflicts(inner); });
  }

  void add_uses(const Effect& effect) {
    reads.push_back(effect.source);
    writes.push_back(effect.target);
    for (const Effect& inner : effect.inner) add_uses(inner);
  }

  void queue(const Effect& effect) {
    if (effect.kind == Kind::batch) {
      // It is one operation, so what holds up its end may hold up its start.
      Waiting trial = *this;
      for (const Effect& inner : effect.inner) trial.queue(inner);
      if (trial.lines.contains(effect.line)) lines.insert(effect.line);
      for (const Effect& inner : effect.inner) queue(inner);
    } else if (lines.contains(effect.line) || lines.contains(effect.after) || conflicts(effect)) {
      lines.insert(effect.line);
      add_uses(effect);
    }
  }
};

}  // namespace

void apply(const Effect& effect) {
  if (effect.kind == Kind::elementwise) {
    for (unsigned i = 0; i < effect.target.count; ++i) {
      effect.target[i] = effect.combine(effect.source.memory ? effect.source[i] : 0, effect.target[i], effect.key, i);
    }
  } else if (effect.kind == Kind::graph) {
    std::ranges::for_each(effect.inner, apply);
  } else if (effect.kind == Kind::loop) {
    for (unsigned i = 0; i < effect.key && effect.source[0] != 0; ++i) std::ranges::for_each(effect.inner, apply);
  }
}

std::set<Line> may_wait(Line gated, const Effects& effects) {
  Waiting waiting{{gated}};
  for (const Effect& effect : effects) waiting.queue(effect);
  return waiting.lines;
}

}  // namespace culvert::test::random
