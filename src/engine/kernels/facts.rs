//! What holds in one launch.

use std::ops::Range;

use pyroclast_compiler::descriptor::{ArgumentKind, KernelDescriptor};
use pyroclast_compiler::facts::{ALIGNMENT, Facts};
use pyroclast_compiler::image::ImageAccess;
use smallvec::SmallVec;

use super::{Payload, Shape};

/// Numbers of work-items are of one magnitude if they have as many digits in this base.
pub(super) const MAGNITUDE_BASE: u64 = 16;

/// Of the payload. What lies beyond is more likely a table than sizes.
const WATCHED_BYTES: u32 = 512;

/// A pointer argument of a launch.
#[derive(Clone, PartialEq)]
pub struct Reach {
    pub argument: usize,
    pub pointer: u64,
    /// The buffer or allocation that it points into, if that is known.
    pub within: Option<Range<u64>>,
}

/// Fills in `facts`, which promise nothing yet, and are too large to move at each launch. `reaches` has the arguments that
/// are not null.
pub fn note_facts(
    facts: &mut Facts,
    kernel: &KernelDescriptor,
    payload: &Payload,
    shape: &Shape,
    local_bytes: u32,
    reaches: &[Reach],
) {
    let Shape { offset, global, local, .. } = *shape;
    let values = kernel.arguments.iter().filter(|argument| argument.kind == ArgumentKind::Value);
    let words = values.flat_map(|value| (value.offset..WATCHED_BYTES.min(value.offset + value.size)).step_by(4));
    let is_written = |reach: &Reach| kernel.arguments[reach.argument].kind == ArgumentKind::Global { written: true };
    let mut written = SmallVec::<[&Reach; 16]>::new();
    written.extend(reaches.iter().filter(|reach| is_written(reach)));
    let overlap = |one: &Reach, other: &Reach| {
        let ranges = one.within.as_ref().zip(other.within.as_ref());
        one.argument != other.argument
            && ranges.is_none_or(|(one, other)| one.start < other.end && other.start < one.end)
    };
    let bits = |holds: &dyn Fn(&Reach) -> bool| {
        reaches.iter().filter(|reach| reach.argument < 64 && holds(reach)).map(|reach| 1 << reach.argument).sum()
    };
    let writes_image =
        kernel.arguments.iter().any(|it| matches!(it.kind, ArgumentKind::Image(ty) if ty.access != ImageAccess::Read));
    let writes_elsewhere = kernel.indirect_access || writes_image;
    let has_images = kernel.arguments.iter().any(|argument| matches!(argument.kind, ArgumentKind::Image(_)));
    // An image may lie in any buffer.
    let is_apart = |reach: &Reach| {
        reach.within.is_some()
            && match is_written(reach) {
                true => !has_images && !reaches.iter().any(|other| overlap(reach, other)),
                false => !written.iter().any(|other| overlap(reach, other)),
            }
    };
    let is_uniform = (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
    facts.local_size = is_uniform.then(|| local.map(|size| size as u32));
    facts.local_bytes = Some(local_bytes);
    facts.global_size = Some(global);
    facts.magnitude = global.iter().product::<u64>().checked_ilog(MAGNITUDE_BASE);
    facts.has_small_ids = offset == [0; 3] && global.iter().all(|&size| size < 1 << 31);
    facts.words.extend(words.map(|offset| (offset, payload.word(offset))));
    facts.apart = if writes_elsewhere { 0 } else { bits(&is_apart) };
    facts.aligned = bits(&|reach| reach.pointer.is_multiple_of(ALIGNMENT));
}
