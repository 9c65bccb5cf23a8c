//! Turns an emitted module into the one that the driver assembles, by rewriting the lines that are left open.

use crate::abi::descriptor::KernelDescriptor;
use crate::back::executable::Kernel;

/// The line that stands for a bound on the local size, in a kernel that requires none.
pub(super) const ANY_LOCAL_SIZE: &str = "// any local size";
/// The start of the line that sets a mode. The argument's index and a value follow.
pub(super) const SET_MODE: &str = "\tmov.b32 %mode";

/// The assembler moves read-only loads ahead of a bare wait, but not ahead of an exit, even one that is never taken.
const WAIT: &str = "\tgriddepcontrol.wait;
\t{ .reg .b32 groups; .reg .pred never; mov.u32 groups, %nctaid.x; setp.eq.u32 never, groups, 0; @never exit; }\n";

#[derive(Clone, Copy, Debug, Default)]
pub struct Specialisation<'a> {
    /// Whether to take the form that runs work-groups in pairs.
    pub paired: bool,
    /// The mode of each image and sampler, by the index of its argument.
    pub modes: &'a [u32],
    /// Makes the assembler leave enough registers for work-groups of this size.
    pub local_size: Option<[u32; 3]>,
    /// Whether the kernel may be started before the last one's stores have landed, and so must wait for them.
    pub starts_early: bool,
}

/// The name of a kernel's entry, which profilers show. The prefix keeps it apart from every other name in the module.
pub fn entry_point(kernel: &KernelDescriptor) -> String {
    format!("cl_{}", kernel.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
}

pub fn specialise(kernel: &Kernel, to: &Specialisation) -> String {
    let with_mode = |line: &str| {
        let argument: usize = line.strip_prefix(SET_MODE)?.split_once(',')?.0.parse().ok()?;
        Some(format!("{SET_MODE}{argument}, {};", to.modes.get(argument)?))
    };
    let with_bound = |line: &str| {
        to.local_size.filter(|_| line == ANY_LOCAL_SIZE).map(|[x, y, z]| format!(".maxntid {x}, {y}, {z}"))
    };
    let (mut text, mut is_at_entry) = (String::new(), false);
    for line in String::from_utf8_lossy(kernel.form(to.paired)).lines() {
        text.extend([with_mode(line).or_else(|| with_bound(line)).as_deref().unwrap_or(line), "\n"]);
        is_at_entry |= line.starts_with(".visible .entry");
        if line == "{" && std::mem::take(&mut is_at_entry) && to.starts_early {
            text += WAIT;
        }
    }
    text
}
