// The files of device_code/, which the build embeds.
#pragma once

namespace tenon::opencl::sources {

extern const char* const arguments;
extern const char* const bins;
extern const char* const common;
extern const char* const elements;
extern const char* const elementwise;
extern const char* const gradients;
extern const char* const histogram;
extern const char* const pooling;
extern const char* const rows;
extern const char* const windows;

}  // namespace tenon::opencl::sources
