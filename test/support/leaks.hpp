#pragma once

// On the model, a case fails if it leaves a violation untaken, or leaves more memory, modules, pools or graphs than it
// found. Culvert pools events and streams, so those are left to cases that take the census themselves.

#include <functional>

#include "model/control.hpp"

namespace culvert::test {

/// The model's census, after each device in use has been synchronized and trimmed.
model::Census settled_census();

/// Excuses the current case from the leak check, and leaves its work pending: for one that is about faults or exit.
void allow_leaks();

/// What `make` makes is not a leak.
void keep_for_process(const std::function<void()>& make);

}  // namespace culvert::test
