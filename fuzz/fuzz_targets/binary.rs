//! The loader of program binaries. The checksum is made right first, or no change would get past it.
#![no_main]

use pyroclast_compiler::back::vulkan::{Specialisation, specialise};
use pyroclast_compiler::{Target, binary};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    _ = binary::seal(&mut bytes);
    _ = binary::inspect(&bytes);
    let target = Target::generic();
    if let Ok(program) = binary::read(&bytes, &target) {
        for kernel in program.executable.iter().flat_map(|executable| &executable.kernels) {
            specialise(
                kernel,
                &Specialisation { local_size: [1, 2, 3], local_bytes: 4, paired: true, tiled: false, modes: &[1] },
            );
        }
        assert_eq!(binary::read(&binary::write(&program, &target), &target), Ok(program));
    }
});
