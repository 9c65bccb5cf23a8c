//! Running a range as dispatches, each a box of equal work-groups within the device's limits.

use std::sync::Arc;

use pyroclast_compiler::descriptor::{Implicit, KernelDescriptor, PayloadRoute};
use smallvec::SmallVec;

use super::{Code, Shape};
use crate::Result;
use crate::engine::Recorder;
use crate::hal::{Descriptor, Form, Pipeline};

/// The compiler counts the work-items of a dispatch in 32 bits.
const MAX_DISPATCH_WIDTH: u64 = 1 << 31;
/// A dispatch of this many work-items keeps a device busy about as long as it takes to record one.
const ITEMS_PER_WEIGHT: u64 = 1 << 18;

/// A kernel's arguments, as it reads them.
#[derive(Clone)]
pub struct Payload(SmallVec<[u8; 256]>);

impl Payload {
    pub fn new(kernel: &KernelDescriptor) -> Self {
        Payload(SmallVec::from_elem(0, kernel.payload_size as usize))
    }

    pub fn set(&mut self, offset: u32, bytes: &[u8]) {
        self.0[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Sets each implicit argument that `value_of` knows.
    pub fn set_implicit(&mut self, kernel: &KernelDescriptor, value_of: impl Fn(Implicit) -> Option<u64>) {
        for argument in &kernel.implicit_arguments {
            if let Some(value) = value_of(argument.value) {
                self.set(argument.offset, &value.to_ne_bytes());
            }
        }
    }
}

/// What the images and samplers of one launch come to. All is empty for a kernel that has neither.
#[derive(Default)]
pub struct BoundImages {
    /// By argument index, up to the last image or sampler.
    pub modes: Vec<u32>,
    pub descriptors: Vec<Descriptor>,
}

/// The work-groups of one size. A range has several parts only where its last groups are smaller, or have no partner.
struct Part {
    pipeline: Arc<Pipeline>,
    first_group: [u64; 3],
    groups: [u64; 3],
    /// How many of those one of the device's work-groups runs.
    together: [u64; 3],
}

pub struct Dispatches {
    pub code: Code,
    shape: Shape,
    parts: SmallVec<[Part; 1]>,
    descriptors: Vec<Descriptor>,
}

fn axis_to_pair(code: &Code, shape: &Shape) -> Option<usize> {
    let axis = code.descriptor().paired_axis?;
    (shape.global.iter().product::<u64>() >= code.module.engine.profile.items_worth_pairing).then_some(axis.into())
}

impl Dispatches {
    pub fn new(code: Code, shape: Shape, local_bytes: u32, images: BoundImages) -> Result<Self> {
        let Shape { global, local, .. } = shape;
        // In each dimension, the first group, the count and the size of the whole groups, and then of the rest.
        let runs: [[(u64, u64, u64); 2]; 3] = std::array::from_fn(|axis| {
            let (whole, rest) = (global[axis] / local[axis], global[axis] % local[axis]);
            [(0, whole, local[axis]), (whole, rest.min(1), rest)]
        });
        let mut parts = SmallVec::new();
        for corner in 0..8 {
            let run: [_; 3] = std::array::from_fn(|axis| runs[axis][corner >> axis & 1]);
            let (mut first_group, mut groups) = (run.map(|run| run.0), run.map(|run| run.1));
            let local_size = run.map(|(.., size)| size as u32);
            let mut add = |first_group, groups: [u64; 3], together| -> Result<()> {
                if !groups.contains(&0) {
                    let form = Form { local_size, local_bytes, paired: together != [1; 3] };
                    parts.push(Part { pipeline: code.pipeline(form, &images)?, first_group, groups, together });
                }
                Ok(())
            };
            if corner == 0
                && let Some(axis) = axis_to_pair(&code, &shape)
            {
                let (mut even, mut together) = (groups, [1; 3]);
                (even[axis], together[axis]) = (groups[axis] / 2 * 2, 2);
                add(first_group, even, together)?;
                (first_group[axis], groups[axis]) = (even[axis], groups[axis] % 2);
            }
            add(first_group, groups, [1; 3])?;
        }
        Ok(Dispatches { code, shape, parts, descriptors: images.descriptors })
    }

    /// The caller has ordered the command, and set all of the payload that does not describe the range.
    pub fn record(&self, recorder: &mut Recorder, payload: &mut Payload) -> Result<()> {
        let module = &self.code.module;
        recorder.keep(module, &module.lease);
        recorder.add_weight(self.shape.global.iter().product::<u64>() / ITEMS_PER_WEIGHT);
        let limits = module.engine.profile.max_group_count;
        // Even, so that no pair is split.
        let step: [u64; 3] =
            std::array::from_fn(|axis| (MAX_DISPATCH_WIDTH / self.shape.local[axis]).min(limits[axis].into()) & !1);
        for part in &self.parts {
            recorder.encoder().bind(&part.pipeline, &self.descriptors)?;
            let starts = |axis: usize| (0..part.groups[axis]).step_by(step[axis] as usize);
            for z in starts(2) {
                for y in starts(1) {
                    for start in starts(0).map(|x| [x, y, z]) {
                        let first = std::array::from_fn(|axis| part.first_group[axis] + start[axis]);
                        let groups = std::array::from_fn(|axis| {
                            ((part.groups[axis] - start[axis]).min(step[axis]) / part.together[axis]) as u32
                        });
                        self.dispatch(recorder, payload, &part.pipeline, first, groups)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn dispatch(
        &self,
        recorder: &mut Recorder,
        payload: &mut Payload,
        pipeline: &Pipeline,
        first_group: [u64; 3],
        groups: [u32; 3],
    ) -> Result<()> {
        let Shape { dimensions, offset, global, local } = self.shape;
        let kernel = self.code.descriptor();
        payload.set_implicit(kernel, |value| {
            let at = |values: [u64; 3], axis: u8| values[usize::from(axis)];
            Some(match value {
                Implicit::WorkDimension => dimensions.into(),
                Implicit::GlobalOffset(axis) => at(offset, axis),
                Implicit::GlobalSize(axis) => at(global, axis),
                Implicit::GroupCount(axis) => at(global, axis).div_ceil(at(local, axis)),
                Implicit::EnqueuedLocalSize(axis) => at(local, axis),
                Implicit::FirstGroup(axis) => at(first_group, axis),
                Implicit::FirstGlobalId(axis) => at(offset, axis) + at(first_group, axis) * at(local, axis),
                _ => return None,
            })
        });
        match kernel.payload_route {
            PayloadRoute::PushConstants => recorder.encoder().dispatch(pipeline, &payload.0, groups),
            PayloadRoute::Buffer => {
                let address = recorder.payload(&payload.0)?.address();
                recorder.encoder().dispatch(pipeline, &address.to_ne_bytes(), groups);
            }
        }
        Ok(())
    }
}
