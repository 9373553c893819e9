#pragma once

// The driver's handles, declared as cuda.h declares them, so that users need not include it.
// NOLINTBEGIN(readability-identifier-naming)
using CUcontext = struct CUctx_st*;
using CUstream = struct CUstream_st*;
using CUevent = struct CUevent_st*;
using CUgraphExec = struct CUgraphExec_st*;
using CUmodule = struct CUmod_st*;
using CUfunction = struct CUfunc_st*;
using CUarray = struct CUarray_st*;
using CUmemoryPool = struct CUmemPoolHandle_st*;
// NOLINTEND(readability-identifier-naming)
