#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include <culvert/detail/export.hpp>

namespace culvert {

/// The base of everything that Culvert throws.
class CULVERT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call into the CUDA driver failed.
class CULVERT_API DriverError : public Error {
 public:
  /// `code` is a `CUresult`.
  DriverError(const std::string& message, int code) : Error(message), code_(code) {}

  /// The driver's `CUresult`.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// The device, a pool or pinned memory ran out. The Context goes on working.
class CULVERT_API OutOfMemory : public DriverError {
 public:
  /// Its code is `CUDA_ERROR_OUT_OF_MEMORY`.
  explicit OutOfMemory(const std::string& message);
};

/// A source did not compile or link.
class CULVERT_API CompileError : public Error {
 public:
  /// `message` sums up `log`.
  CompileError(const std::string& message, std::string log);

  /// Everything that the compiler printed.
  [[nodiscard]] const std::string& log() const noexcept { return *log_; }

 private:
  std::shared_ptr<const std::string> log_;  // shared, so that copying the exception cannot throw
};

/// A call was refused before it changed anything.
class CULVERT_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// The driver, the device or the toolkit is missing, or lacks a feature.
class CULVERT_API Unsupported : public Error {
 public:
  using Error::Error;
};

/// A stop token ended the work.
class CULVERT_API Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace culvert
