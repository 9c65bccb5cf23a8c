//! The parser of build options. Nothing but a warning's name may reach clang as it was written.
#![no_main]

use pyroclast_compiler::options::{Options, Stage};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for options in [Stage::Compile, Stage::Link].into_iter().flat_map(|stage| Options::parse(text, stage)) {
        assert!(options.warnings.iter().all(|flag| flag == "-w" || flag.starts_with("-W") && !flag.contains(',')));
        assert!(options.include_folders.iter().all(|folder| !folder.as_os_str().is_empty()));
    }
});
