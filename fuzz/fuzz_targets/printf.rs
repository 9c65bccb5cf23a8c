//! The printf decoder, on a record that has the given format, followed by records of any contents.
#![no_main]

use pyroclast_compiler::ProgramData;
use pyroclast_compiler::descriptor::{PrintfArgument, PrintfCall};
use pyroclast_compiler::printf;

/// Small, so that the fuzzer's words are often addresses of strings.
const DATA_ADDRESS: u64 = 16;

libfuzzer_sys::fuzz_target!(|input: (Vec<(bool, u8, u8)>, &[u8], &[u8])| {
    let (types, format, lanes) = input;
    let arguments =
        types.into_iter().map(|(is_float, lane_bytes, lanes)| PrintfArgument { is_float, lane_bytes, lanes }).collect();
    let data = ProgramData { bytes: format.to_vec(), size: format.len() as u64 + 1, ..ProgramData::default() };
    let start = [u64::MAX, 0, DATA_ADDRESS].map(u64::to_le_bytes);
    let text =
        printf::decode(&[start.as_flattened(), lanes].concat(), &[PrintfCall { arguments }], &data, DATA_ADDRESS);
    assert!(text.len() < 2 * printf::MAX_OUTPUT_BYTES);
});
