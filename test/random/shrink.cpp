#include "random/shrink.hpp"

namespace culvert::test::random {
namespace {

/// `body` is part of the program that `fails` runs. True if it got smaller.
bool shrink_body(Body& body, const std::function<bool()>& fails) {
  bool smaller = false;
  for (std::size_t i = body.size(); i-- > 0;) {
    const Body before = body;
    const Instruction& step = before[i];
    const auto fails_with = [&](const Body& instead) {
      body.insert(body.erase(body.begin() + static_cast<std::ptrdiff_t>(i)), instead.begin(), instead.end());
      if (fails()) return true;
      body = before;
      return false;
    };
    const bool only_wraps = step.verb == Verb::batch || step.verb == Verb::batch_trusting || step.verb == Verb::held;
    smaller |= fails_with({}) || (only_wraps && fails_with(step.body)) || shrink_body(body[i].body, fails);
  }
  return smaller;
}

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  while (shrink_body(program.body, [&] { return fails(program); })) {
  }
  return program;
}

}  // namespace culvert::test::random
