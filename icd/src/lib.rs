//! The library that the OpenCL ICD loader opens.
