use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::abi::descriptor::KernelDescriptor;
use crate::abi::{MathMode, ProgramData};
use crate::back::executable::Kernel;
use crate::front::Unit;
use crate::seeded;

fn sample() -> Compiled {
    let module = vec![spirv::MAGIC_NUMBER, 0x10000, 0, 1, 0];
    let unit = Unit {
        spirv: module.clone(),
        math: MathMode { contract: true, flush_denormals: true, ..MathMode::default() },
        spec_constants: BTreeMap::from([(7, u64::MAX)]),
        uniform_work_groups: true,
    };
    let descriptor = KernelDescriptor { name: "k".into(), ..KernelDescriptor::default() };
    let data =
        ProgramData { bytes: vec![1, 2, 3], size: 16, alignment: 8, relocations: vec![8], ..ProgramData::default() };
    Compiled {
        binary_type: BinaryType::Executable,
        units: vec![unit.clone(), Unit { uniform_work_groups: false, ..unit }],
        options: "-D \"é\"".into(),
        accepts_link_options: false,
        argument_info: true,
        executable: Some(Arc::new(Executable {
            kernels: vec![Kernel { descriptor, code: to_bytes(&module), paired_code: None }],
            data,
        })),
    }
}

#[test]
fn a_program_survives_the_round_trip() {
    let target = Target::generic();
    let bytes = write(&sample(), &target);
    assert_eq!(read(&bytes, &target), Ok(sample()));
    assert_eq!(inspect(&bytes).unwrap().target, Some(target));
}

#[test]
fn another_target_gets_only_the_portable_part() {
    let mut other = Target::generic();
    other.local_memory_bytes *= 2;
    assert_eq!(read(&write(&sample(), &other), &Target::generic()), Ok(Compiled { executable: None, ..sample() }));
}

#[test]
fn the_lowered_part_of_another_compiler_is_never_parsed() {
    let mut sections = vec![(".pyroclast.descriptors".into(), b"a later form".to_vec())];
    portable::write(&sample(), &mut sections);
    let bytes = container::write(BinaryType::Executable, &[1; 32], sections);
    assert_eq!(read(&bytes, &Target::generic()).unwrap().units, sample().units);
    assert_eq!(inspect(&bytes).unwrap().target, None);
}

#[test]
fn every_changed_or_missing_byte_is_noticed() {
    let target = Target::generic();
    let bytes = write(&sample(), &target);
    for index in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[index] ^= 1 << (index % 8);
        assert!(read(&damaged, &target).is_err() && read(&bytes[..index], &target).is_err(), "byte {index}");
    }
}

#[test]
fn a_relocation_outside_the_data_is_refused() {
    let mut program = sample();
    Arc::make_mut(program.executable.as_mut().unwrap()).data.relocations.push(9);
    let target = Target::generic();
    assert!(read(&write(&program, &target), &target).unwrap_err().to_string().contains("program-scope data"));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn what_loads_despite_resealed_damage_is_a_whole_program(changes: [(prop::sample::Index, u8); 2]) {
        let target = Target::generic();
        let mut bytes = write(&sample(), &target);
        for (index, value) in changes {
            *index.get_mut(&mut bytes) = value;
        }
        if let Ok(program) = seal(&mut bytes).and_then(|()| read(&bytes, &target)) {
            prop_assert_eq!(read(&write(&program, &target), &target), Ok(program));
        }
    }
}
