#pragma once

/// @namespace culvert
/// The whole library. This header has all of it but coroutine.hpp, dlpack.hpp and nccl.hpp.
/// A function blocks only if it, its group or its class says so. Any that needs the driver may throw DriverError, and
/// any member of a handle that is default-constructed or moved from may throw ArgumentError.

#include <culvert/arguments.hpp>
#include <culvert/binary.hpp>
#include <culvert/compile.hpp>
#include <culvert/context.hpp>
#include <culvert/copy.hpp>
#include <culvert/device.hpp>
#include <culvert/error.hpp>
#include <culvert/event.hpp>
#include <culvert/future.hpp>
#include <culvert/graph.hpp>
#include <culvert/kernel.hpp>
#include <culvert/launch_builder.hpp>
#include <culvert/launch_config.hpp>
#include <culvert/memory.hpp>
#include <culvert/module.hpp>
#include <culvert/pinned.hpp>
#include <culvert/pool.hpp>
#include <culvert/slice.hpp>
#include <culvert/stream.hpp>
#include <culvert/texture.hpp>
#include <culvert/use.hpp>
#include <culvert/view.hpp>
