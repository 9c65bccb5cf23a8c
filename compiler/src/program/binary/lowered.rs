//! The part of a binary that only the compiler that wrote it reads, so its form is free to change.

use super::container::{NewSection, Sections};
use super::{InvalidBinary, to_json};
use crate::abi::ProgramData;
use crate::abi::descriptor::{ArgumentKind, KernelDescriptor};
use crate::back::Executable;
use crate::back::executable::Kernel;

pub const TARGET: &str = ".pyroclast.target";
const DESCRIPTORS: &str = ".pyroclast.descriptors";
const DATA_LAYOUT: &str = ".pyroclast.data.layout";
const DATA: &str = ".pyroclast.data";

fn kernel_section(index: usize) -> String {
    format!(".pyroclast.kernel.{index}")
}

fn paired_section(index: usize) -> String {
    kernel_section(index) + ".paired"
}

pub fn write(executable: &Executable, sections: &mut Vec<NewSection>) {
    let Executable { kernels, data } = executable;
    let descriptors: Vec<_> = kernels.iter().map(|kernel| &kernel.descriptor).collect();
    sections.push((DESCRIPTORS.into(), to_json(&descriptors)));
    sections.push((DATA_LAYOUT.into(), to_json(data)));
    sections.push((DATA.into(), data.bytes.clone()));
    for (index, kernel) in kernels.iter().enumerate() {
        sections.push((kernel_section(index), kernel.code.clone()));
        sections.extend(kernel.paired_code.clone().map(|code| (paired_section(index), code)));
    }
}

pub fn read(sections: &Sections) -> Result<Option<Executable>, InvalidBinary> {
    if sections.bytes(DESCRIPTORS).is_err() {
        return Ok(None);
    }
    let mut kernels = Vec::new();
    for (index, descriptor) in sections.json::<Vec<KernelDescriptor>>(DESCRIPTORS)?.into_iter().enumerate() {
        if !payload_is_sound(&descriptor) {
            return Err(InvalidBinary(format!("the payload layout of kernel '{}' is impossible", descriptor.name)));
        }
        let code = |name: String| sections.bytes(&name).map(<[u8]>::to_vec);
        let paired_code = descriptor.paired_axis.map(|_| code(paired_section(index))).transpose()?;
        kernels.push(Kernel { descriptor, code: code(kernel_section(index))?, paired_code });
    }
    let data = ProgramData { bytes: sections.bytes(DATA)?.to_vec(), ..sections.json(DATA_LAYOUT)? };
    if !data_is_sound(&data) {
        return Err(InvalidBinary("its program-scope data reaches past its own size".into()));
    }
    Ok(Some(Executable { kernels, data }))
}

fn fits(offset: impl Into<u64>, size: impl Into<u64>, room: impl Into<u64>) -> bool {
    offset.into().checked_add(size.into()).is_some_and(|end| end <= room.into())
}

fn payload_is_sound(kernel: &KernelDescriptor) -> bool {
    let room = kernel.payload_size;
    let is_address = |kind| matches!(kind, ArgumentKind::Pipe { .. } | ArgumentKind::Queue);
    kernel.paired_axis.is_none_or(|axis| axis < 3)
        && kernel.implicit_arguments.iter().all(|implicit| fits(implicit.offset, 8u32, room))
        && kernel.arguments.iter().all(|argument| {
            fits(argument.offset, argument.size, room)
                && (argument.size == 8 || !is_address(argument.kind))
                && !matches!(argument.kind, ArgumentKind::Local { alignment, .. } if !alignment.is_power_of_two())
        })
}

fn data_is_sound(data: &ProgramData) -> bool {
    data.bytes.len() as u64 <= data.size
        && data.relocations.iter().all(|&offset| fits(offset, 8u64, data.size))
        && data.variables.iter().all(|variable| fits(variable.offset, variable.size, data.size))
}
