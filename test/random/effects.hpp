#pragma once

// What a program does, once its numbers have been looked up: its meaning, with no Culvert in it.

#include <memory>
#include <set>

#include "random/program.hpp"

namespace culvert::test::random {

/// A stream, an event or a graph: anything that work can come after.
using Line = std::size_t;

struct Span {
  std::shared_ptr<Values> memory{};
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] unsigned& operator[](std::size_t index) const { return (*memory)[first + index]; }
};

struct Effect;
using Effects = std::vector<Effect>;

struct Effect {
  enum class Kind : std::uint8_t {
    elementwise,  ///< Sets each element of the target to `combine` of it, the source's and the key.
    touch,        ///< Changes nothing, but is ordered by its source and target.
    graph,
    loop,   ///< A graph that runs while its source is not zero, at most `key` times.
    batch,  ///< Its effects have been applied one by one.
  };

  Kind kind = Kind::touch;
  Line line = 0;
  Line after = line;
  Span source{};
  Span target{};
  unsigned key = 0;
  unsigned (*combine)(unsigned source, unsigned target, unsigned key, unsigned index) = nullptr;
  Effects inner{};
};

void apply(const Effect& effect);

/// The lines that promise 2 allows to wait, if `gated` is held up and then these effects are queued.
std::set<Line> may_wait(Line gated, const Effects& effects);

}  // namespace culvert::test::random
