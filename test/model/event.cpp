#include "model/capture.hpp"
#include "model/memory.hpp"
#include "model/stream.hpp"

namespace culvert::model {
namespace {

std::shared_ptr<Event> event_at(CUevent handle) {
  std::shared_ptr<Event> event = handles<Event>().at(handle);
  event->device->require_usable();
  return event;
}

/// For the calls by which the host asks about an event.
std::shared_ptr<Event> observable_event(CUevent handle) {
  std::shared_ptr<Event> event = event_at(handle);
  forbid_captured(*event);
  unsafe_during_capture();
  return event;
}

}  // namespace

CUresult api::EventCreate(CUevent* handle, unsigned flags) {
  Device& device = current_device();
  const auto event = handles<Event>().add();
  event->device = &device;
  event->flags = flags;
  *handle = event->handle;
  return CUDA_SUCCESS;
}

CUresult api::EventDestroy(CUevent handle) {
  const CUresult fault = handles<Event>().at(handle)->device->fault;
  handles<Event>().remove(handle);
  return fault;
}

CUresult api::EventRecord(CUevent handle, CUstream stream_handle) {
  const auto event = event_at(handle);
  const auto stream = stream_at(stream_handle);
  if (event->device != stream->device) misuse(CUDA_ERROR_INVALID_HANDLE, "wrong context: the stream is of another");
  if (stream->captured.capture) require_valid(*stream->captured.capture);
  event->mark = stream->captured.capture ? nullptr : stream->ordered_lane().mark();
  event->captured = stream->captured;
  let_work_run();
  return CUDA_SUCCESS;
}

CUresult api::StreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags) {
  const auto stream = stream_at(stream_handle);
  const auto event = event_at(handle);
  require(flags == CU_EVENT_WAIT_DEFAULT, CUDA_ERROR_NOT_SUPPORTED);
  if (stream->captured.capture || event->captured.capture) {
    capture_wait(*stream, *event);
  } else if (event->mark) {
    stream->ordered_lane().wait(event->mark);
  }
  return CUDA_SUCCESS;
}

CUresult api::EventQuery(CUevent handle) {
  const auto event = observable_event(handle);
  const bool ready = !event->mark || poll(event->mark);
  event->device->require_usable();
  return ready ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult api::EventSynchronize(CUevent handle) {
  const auto event = observable_event(handle);
  // A copy, as another thread may record the event again meanwhile.
  if (const MarkPointer mark = event->mark) wait_for(mark);
  release_above_thresholds(*event->device);
  return event->device->fault;
}

CUresult api::EventElapsedTime(float* milliseconds, CUevent start_handle, CUevent stop_handle) {
  const auto start = event_at(start_handle);
  const auto stop = event_at(stop_handle);
  for (const auto& event : {start, stop}) {
    forbid_captured(*event);
    require(event->mark && (event->flags & CU_EVENT_DISABLE_TIMING) == 0, CUDA_ERROR_INVALID_HANDLE);
  }
  require(start->device == stop->device, CUDA_ERROR_INVALID_HANDLE);
  if (!poll(start->mark) || !poll(stop->mark)) return CUDA_ERROR_NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(stop->mark->time - start->mark->time).count();
  return CUDA_SUCCESS;
}

}  // namespace culvert::model
