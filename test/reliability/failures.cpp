#include "reliability/failures.hpp"
#include <catch2/matchers/catch_matchers_string.hpp>

#include <new>

namespace culvert::test {
namespace {

bool has_part(const std::string& name, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return name.find(part) != std::string::npos; });
}

bool stop_failing_calls() { return the_model().stop_failing(); }

}  // namespace

model::Census Failing::holdings() {
  model::Census census = settled_census();
  census.erase("events");  // they are pooled
  std::erase_if(census, [](const auto& line) { return line.second == 0; });
  return census;
}

bool Failing::attempt(const Scenario& scenario, bool (*stop_failing)()) {
  bool is_right = true;
  std::exception_ptr error;
  try {
    is_right = scenario();
    context.synchronize();  // for the frees that were put off
  } catch (...) {
    error = std::current_exception();
  }
  const bool was_reached = stop_failing();
  REQUIRE(is_right);
  try {
    if (error) std::rethrow_exception(error);
  } catch (const ArgumentError& refusal) {
    FAIL("the caller was blamed: " << refusal.what());
  } catch (const Error& failure) {
    INFO(failure.what());
    REQUIRE((was_reached && !mentions("reset").match(failure)));
  } catch (const std::bad_alloc&) {
    REQUIRE(was_reached);
  }
  return was_reached;
}

void Failing::check_recovery() {
  REQUIRE(current_context() == nullptr);
  clean_up();
  {
    Slice<int> x = a.alloc_filled<int>(n, 2);
    add(b, x, x);
    REQUIRE(b.read(x) == 4);
  }
  REQUIRE_THAT(take_violations(), Catch::Matchers::Equals(""));
  REQUIRE(holdings() == usual_holdings_);
}

void Failing::fail_driver_calls(const Scenario& scenario) {
  the_model().take_calls();
  attempt(scenario, stop_failing_calls);
  const auto calls = the_model().take_calls();
  check_recovery();
  for (const auto& [name, count] : calls) {
    // These restore the thread's state, and there is nothing to do if that fails.
    if (has_part(name, {"PopCurrent", "Exchange"})) continue;
    const std::size_t last = has_part(name, {"Query"}) ? std::min<std::size_t>(count, 12) : count;  // polling
    for (const CUresult error : {CUDA_ERROR_UNKNOWN, CUDA_ERROR_OUT_OF_MEMORY}) {
      if (error == CUDA_ERROR_OUT_OF_MEMORY && !has_part(name, {"Alloc", "Array3D"})) continue;
      for (std::size_t nth = 1; nth <= last; ++nth) {
        CAPTURE(name, nth, error);
        the_model().fail_call(nth, error, name);
        attempt(scenario, stop_failing_calls);
        check_recovery();
      }
    }
  }
}

void Failing::fail_allocations(const Scenario& scenario) {
  skip_unless_heap_is_watched();
  bool was_reached = true;
  for (std::size_t nth = 1; was_reached; ++nth) {
    CAPTURE(nth);
    fail_allocation(nth);
    was_reached = attempt(scenario, stop_failing_allocations);
    check_recovery();
  }
}

void Failing::survives_every_failure(const Scenario& scenario) {
  skip_unless_model();
  attempt(scenario, stop_failing_calls);  // makes what lasts as long as the process
  usual_holdings_ = holdings();
  SECTION("of the driver") { fail_driver_calls(scenario); }
  SECTION("of operator new") { fail_allocations(scenario); }
}

}  // namespace culvert::test
