/* The whole of a library that has only the name of ROCm's. */
extern const char stand_in_for_rocm[];
const char stand_in_for_rocm[] = "ROCm";
