//! The reader of clang's bitcode, and its translation to Kernel SPIR-V. Input may be refused, but must not crash.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = pyroclast_compiler::clang::translate_bitcode(bytes);
});
