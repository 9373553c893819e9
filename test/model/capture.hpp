#pragma once

// The rules of stream capture. A breach is a violation and, as on a GPU, mostly ruins the capture.

#include "model/stream.hpp"

namespace culvert::model {

/// For a call that the capture modes can prohibit: one that allocates, frees, queries or synchronizes.
void unsafe_during_capture();

/// For a call that no mode allows while the stream, or any stream of the device, is capturing.
void forbid_capture(const Stream& stream, CUresult result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
void forbid_any_capture(const Device& device);
void forbid_captured(const Event& event);

void require_valid(const Capture& capture);

void capture_work(Stream& stream, Work work);
/// A wait in which the stream, the event or both are part of a capture.
void capture_wait(Stream& stream, const Event& event);
/// For a stream that is being destroyed.
void leave_capture(Stream& stream);

}  // namespace culvert::model
