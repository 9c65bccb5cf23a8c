//! A sample of the random kernels. The `random-kernels` command runs any number of them.

use random_kernels::{Case, Tester};

use crate::harness::*;

fn check(seeds: std::ops::Range<u64>, generic_pointers: bool) -> Result {
    let mut tester = Tester::open()?;
    tester.generic_pointers &= generic_pointers;
    let faults = tester.check(seeds);
    let report: Vec<_> = faults.iter().map(|(seed, _, fault)| format!("seed {seed}: {fault}")).collect();
    assert!(report.is_empty(), "{}", report.join("\n"));
    Ok(())
}

#[test]
fn with_named_address_spaces() -> Result {
    check(0..6, false)
}

#[test]
fn with_generic_pointers() -> Result {
    check(6..12, true)
}

/// Most met a defect of a Vulkan driver that depends on much of the kernel.
#[test]
fn seeds_that_found_faults() -> Result {
    [78, 185, 321, 355, 403, 469, 1502, 2947, 5466, 6059, 8155, 8840, 9349, 3569, 7893, 8692, 8976, 4479]
        .into_iter()
        .try_for_each(|seed| check(seed..seed + 1, true))
}

#[test]
fn a_seed_decides_its_kernel() {
    assert_eq!(Case::new(1, true).source(), Case::new(1, true).source());
    assert_ne!(Case::new(1, true).source(), Case::new(2, true).source());
}
