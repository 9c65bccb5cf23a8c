//! The part of a binary that every later version must read. It has types of its own, so that the compiler's can
//! change; a field added here needs a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::container::{NewSection, Sections};
use super::{InvalidBinary, to_bytes, to_json};
use crate::abi::MathMode;
use crate::front::Unit;
use crate::program::{BinaryType, Compiled};

const MANIFEST: &str = ".pyroclast.program";

#[derive(Serialize, Deserialize)]
struct Manifest {
    binary_type: BinaryType,
    options: String,
    accepts_link_options: bool,
    argument_info: bool,
    units: Vec<UnitRecord>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct UnitRecord {
    contract: bool,
    relaxed: bool,
    finite_only: bool,
    flush_denormals: bool,
    rounded_divide_sqrt: bool,
    uniform_work_groups: bool,
    spec_constants: BTreeMap<u32, u64>,
}

fn unit_section(index: usize) -> String {
    format!(".pyroclast.unit.{index}")
}

pub fn write(program: &Compiled, sections: &mut Vec<NewSection>) {
    let record = |unit: &Unit| {
        let Unit { spirv: _, math, ref spec_constants, uniform_work_groups } = *unit;
        let MathMode { contract, relaxed, finite_only, flush_denormals, rounded_divide_sqrt } = math;
        let spec_constants = spec_constants.clone();
        UnitRecord {
            contract,
            relaxed,
            finite_only,
            flush_denormals,
            rounded_divide_sqrt,
            uniform_work_groups,
            spec_constants,
        }
    };
    let manifest = Manifest {
        binary_type: program.binary_type,
        options: program.options.clone(),
        accepts_link_options: program.accepts_link_options,
        argument_info: program.argument_info,
        units: program.units.iter().map(record).collect(),
    };
    sections.push((MANIFEST.into(), to_json(&manifest)));
    sections.extend(program.units.iter().enumerate().map(|(index, unit)| (unit_section(index), to_bytes(&unit.spirv))));
}

pub fn read(sections: &Sections) -> Result<Compiled, InvalidBinary> {
    let Manifest { binary_type, options, accepts_link_options, argument_info, units } = sections.json(MANIFEST)?;
    let unit = |(index, record): (usize, UnitRecord)| {
        let UnitRecord { contract, relaxed, finite_only, flush_denormals, rounded_divide_sqrt, .. } = record;
        Ok(Unit {
            spirv: sections.spirv(&unit_section(index))?,
            math: MathMode { contract, relaxed, finite_only, flush_denormals, rounded_divide_sqrt },
            spec_constants: record.spec_constants,
            uniform_work_groups: record.uniform_work_groups,
        })
    };
    let units = units.into_iter().enumerate().map(unit).collect::<Result<_, _>>()?;
    Ok(Compiled { binary_type, units, options, accepts_link_options, argument_info, executable: None })
}
