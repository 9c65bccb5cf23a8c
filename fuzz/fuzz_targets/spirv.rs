//! The SPIR-V reader and every pass behind it. Input may be refused, but never with an internal error.
#![no_main]

use pyroclast_compiler::{Error, Target, Unit, il, lower};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(spirv) = il::decode(bytes) else { return };
    _ = il::spec_constant_sizes(&spirv);
    let target = Target { pairs_work_groups: true, adds_on_multiplier: true, ..Target::generic() };
    if let Err(Error::Internal(reason)) = lower::lower(&[Unit { spirv, ..Unit::default() }], &target, None) {
        panic!("{reason}");
    }
});
