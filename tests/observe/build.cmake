# Real frames are made only for callers that keep a frame pointer.
target_compile_options(observe_wrap_test PRIVATE -fno-omit-frame-pointer)
