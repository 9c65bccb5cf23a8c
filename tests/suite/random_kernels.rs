//! A sample of the random kernels. The `random-kernels` command runs any number of them.

use random_kernels::{Abilities, Case, FloatCase, MemoryCase, Tester};

use crate::harness::*;

fn check<C: Case>(seeds: std::ops::Range<u64>, generic_pointers: bool) -> Result {
    let mut tester = Tester::open()?;
    tester.abilities.generic_pointers &= generic_pointers;
    let faults = tester.check::<C>(seeds);
    let report: Vec<_> = faults.iter().map(|(seed, _, fault)| format!("seed {seed}: {fault}")).collect();
    assert!(report.is_empty(), "{}", report.join("\n"));
    Ok(())
}

#[test]
fn with_named_address_spaces() -> Result {
    check::<MemoryCase>(0..6, false)
}

#[test]
fn with_generic_pointers() -> Result {
    check::<MemoryCase>(6..12, true)
}

#[test]
fn with_floating_point() -> Result {
    check::<FloatCase>(0..48, false)
}

/// Most met a defect of a driver that depends on much of the kernel.
#[test]
fn seeds_that_found_faults() -> Result {
    [78, 185, 321, 355, 403, 469, 1502, 2947, 5466, 6059, 8155, 8840, 9349, 3569, 7893, 8692, 8976, 4479, 8743]
        .into_iter()
        .try_for_each(|seed| check::<MemoryCase>(seed..seed + 1, true))
}

#[test]
fn a_seed_decides_its_kernel() {
    let abilities = Abilities { generic_pointers: true, floats: [CL_FP_INF_NAN; 3] };
    let sources = |seed| [MemoryCase::new(seed, abilities).source(), FloatCase::new(seed, abilities).source()];
    assert_eq!(sources(1), sources(1));
    assert!(sources(1).iter().zip(sources(2)).all(|(first, second)| *first != second));
}
