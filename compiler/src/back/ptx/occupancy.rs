//! Trading a kernel's registers for the work-groups that a multiprocessor holds at once.

use crate::back::executable::Kernel;

/// Of a multiprocessor, from Maxwell on. Some hold fewer work-items, and the assembler then ignores a wish for more.
const REGISTERS: u32 = 64 << 10;
const WORK_ITEMS: u32 = 2048;
const WORK_GROUPS: u32 = 32;
const REGISTER_STEP: u32 = 8;
const BOUND: &str = "\n.maxntid ";

/// Which other numbers of work-groups are asked for.
#[derive(Clone, Copy)]
pub enum Spread {
    /// From half as many to twice as many.
    Wide,
    NextMore,
}

/// Copies of a kernel with a required size that ask for other numbers of work-groups than these registers allow.
pub fn other_occupancies(kernel: &Kernel, registers: u32, spread: Spread) -> Vec<Kernel> {
    let Some(size) = kernel.descriptor.attributes.required_work_group_size else { return Vec::new() };
    let items = size.iter().product::<u32>().next_multiple_of(super::target::LANES);
    let most = (WORK_ITEMS / items).clamp(1, WORK_GROUPS);
    let now = (REGISTERS / (items * registers.max(1).next_multiple_of(REGISTER_STEP))).clamp(1, most);
    let next = (now * 5).div_ceil(4);
    let mut counts = match spread {
        Spread::Wide => vec![now / 2, now * 3 / 4, next, (now * 3).div_ceil(2), now * 2],
        Spread::NextMore => vec![next],
    };
    counts.iter_mut().for_each(|count| *count = (*count).clamp(1, most));
    counts.dedup();
    let asking_for = |groups: u32| {
        let wish = format!("\n.minnctapersm {groups}{BOUND}");
        let edited = |code: &Vec<u8>| String::from_utf8_lossy(code).replace(BOUND, &wish).into_bytes();
        let (code, paired_code) = (edited(&kernel.code), kernel.paired_code.as_ref().map(edited));
        Kernel { descriptor: kernel.descriptor.clone(), code, paired_code }
    };
    counts.into_iter().filter(|&groups| groups != now || now == 1).map(asking_for).collect()
}
